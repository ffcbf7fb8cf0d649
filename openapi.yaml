# openapi.yaml is generated: run `python -m tests.service.http.test_openapi` to write it again.
openapi: 3.1.0
info:
  title: rffi
  summary: Authenticate radio transmitters by the flaws in their hardware
  version: 0.1.0
paths:
  /identify:
    post:
      tags:
      - samples
      summary: Identify
      description: Give one verdict on who sent the body. Several bursts are fused, unless they come from different radios.
      operationId: identify
      security:
      - key:
        - identify
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Verdict'
        '401':
          description: UNAUTHORIZED
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '403':
          description: FORBIDDEN
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '503':
          description: SERVICE_UNAVAILABLE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '400':
          description: BAD_REQUEST
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '413':
          description: REQUEST_ENTITY_TOO_LARGE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '415':
          description: UNSUPPORTED_MEDIA_TYPE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '422':
          description: UNPROCESSABLE_ENTITY
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '429':
          description: TOO_MANY_REQUESTS
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
      parameters:
      - name: classify
        in: query
        description: Add the model's own `classification`, which decides nothing
        schema:
          default: false
          type: boolean
      - name: captured_at
        in: query
        description: When the first sample was captured; at most 15 hours ahead. By default, a file's `core:datetime`, or
          else now
        schema:
          type: string
          format: date-time
      - name: protocol
        in: query
        description: '`wifi` (802.11 legacy preamble, 20 MHz) or `lora`'
        schema:
          enum:
          - wifi
          - lora
          type: string
      - name: sample_rate
        in: query
        description: Hz; at or above the signal's bandwidth
        schema:
          exclusiveMinimum: 0
          type: number
      - name: datatype
        in: query
        description: SigMF name of the sample format
        schema:
          default: cf32_le
          enum:
          - cf32_le
          - cf32_be
          - cf64_le
          - cf64_be
          - ci32_le
          - ci32_be
          - ci16_le
          - ci16_be
          - ci8
          - cu32_le
          - cu32_be
          - cu16_le
          - cu16_be
          - cu8
          type: string
      - name: center_frequency
        in: query
        description: Hz; the receiver's tuning
        schema:
          maximum: 100000000000.0
          minimum: 1000000.0
          type: number
      - name: channel_frequency
        in: query
        description: Hz; where the signal is, if not at center_frequency
        schema:
          maximum: 100000000000.0
          minimum: 1000000.0
          type: number
      - name: spreading_factor
        in: query
        description: LoRa
        schema:
          default: 7
          maximum: 12
          minimum: 7
          type: integer
      - name: bandwidth
        in: query
        description: LoRa, Hz
        schema:
          $ref: '#/components/schemas/Bandwidth'
          default: 125000
      - name: segment
        in: query
        description: 'LoRa: the preamble, or the 8 explicit-header symbols'
        schema:
          default: preamble
          enum:
          - preamble
          - header
          type: string
      - name: packet_samples
        in: query
        description: The body is packets of this length, each with one burst
        schema:
          maximum: 2147483648
          minimum: 128
          type: integer
      - name: receiver
        in: query
        description: The receiving radio
        schema:
          default: default
          maxLength: 128
          pattern: ^\.*[A-Za-z0-9_:-][A-Za-z0-9._:-]*$
          type: string
      requestBody:
        required: true
        description: 'Needs `protocol`, `sample_rate`: in the query, the JSON body, form fields or the uploaded file'
        content:
          application/octet-stream:
            schema:
              type: string
              format: binary
          application/json:
            schema:
              allOf:
              - $ref: '#/components/schemas/StatedSettings'
              - type: object
                properties:
                  classify:
                    default: false
                    description: Add the model's own `classification`, which decides nothing
                    title: Classify
                    type: boolean
                  captured_at:
                    type: string
                    format: date-time
                    description: When the first sample was captured; at most 15 hours ahead. By default, a file's `core:datetime`,
                      or else now
                  samples:
                    type: string
                    contentEncoding: base64
                    description: The raw body, in `datatype`
                  iq:
                    type: array
                    items:
                      type: array
                      items:
                        type: number
                      minItems: 2
                      maxItems: 2
                    description: '[[i, q], ...]'
                oneOf:
                - required:
                  - samples
                - required:
                  - iq
          multipart/form-data:
            schema:
              type: object
              properties:
                file:
                  type: array
                  items:
                    type: string
                    format: binary
                  minItems: 1
                  maxItems: 2
                  description: A capture, or a SigMF pair
              required:
              - file
  /verify:
    post:
      tags:
      - samples
      summary: Verify
      description: Give one verdict on whether the claimed device sent the body.
      operationId: verify
      security:
      - key:
        - identify
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Verdict'
        '401':
          description: UNAUTHORIZED
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '403':
          description: FORBIDDEN
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '503':
          description: SERVICE_UNAVAILABLE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '400':
          description: BAD_REQUEST
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '413':
          description: REQUEST_ENTITY_TOO_LARGE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '415':
          description: UNSUPPORTED_MEDIA_TYPE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '422':
          description: UNPROCESSABLE_ENTITY
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '429':
          description: TOO_MANY_REQUESTS
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
      parameters:
      - name: classify
        in: query
        description: Add the model's own `classification`, which decides nothing
        schema:
          default: false
          type: boolean
      - name: device_id
        in: query
        description: The identity that the sender claims
        schema:
          maxLength: 128
          pattern: ^\.*[A-Za-z0-9_:-][A-Za-z0-9._:-]*$
          type: string
      - name: captured_at
        in: query
        description: When the first sample was captured; at most 15 hours ahead. By default, a file's `core:datetime`, or
          else now
        schema:
          type: string
          format: date-time
      - name: protocol
        in: query
        description: '`wifi` (802.11 legacy preamble, 20 MHz) or `lora`'
        schema:
          enum:
          - wifi
          - lora
          type: string
      - name: sample_rate
        in: query
        description: Hz; at or above the signal's bandwidth
        schema:
          exclusiveMinimum: 0
          type: number
      - name: datatype
        in: query
        description: SigMF name of the sample format
        schema:
          default: cf32_le
          enum:
          - cf32_le
          - cf32_be
          - cf64_le
          - cf64_be
          - ci32_le
          - ci32_be
          - ci16_le
          - ci16_be
          - ci8
          - cu32_le
          - cu32_be
          - cu16_le
          - cu16_be
          - cu8
          type: string
      - name: center_frequency
        in: query
        description: Hz; the receiver's tuning
        schema:
          maximum: 100000000000.0
          minimum: 1000000.0
          type: number
      - name: channel_frequency
        in: query
        description: Hz; where the signal is, if not at center_frequency
        schema:
          maximum: 100000000000.0
          minimum: 1000000.0
          type: number
      - name: spreading_factor
        in: query
        description: LoRa
        schema:
          default: 7
          maximum: 12
          minimum: 7
          type: integer
      - name: bandwidth
        in: query
        description: LoRa, Hz
        schema:
          $ref: '#/components/schemas/Bandwidth'
          default: 125000
      - name: segment
        in: query
        description: 'LoRa: the preamble, or the 8 explicit-header symbols'
        schema:
          default: preamble
          enum:
          - preamble
          - header
          type: string
      - name: packet_samples
        in: query
        description: The body is packets of this length, each with one burst
        schema:
          maximum: 2147483648
          minimum: 128
          type: integer
      - name: receiver
        in: query
        description: The receiving radio
        schema:
          default: default
          maxLength: 128
          pattern: ^\.*[A-Za-z0-9_:-][A-Za-z0-9._:-]*$
          type: string
      requestBody:
        required: true
        description: 'Needs `device_id`, `protocol`, `sample_rate`: in the query, the JSON body, form fields or the uploaded
          file'
        content:
          application/octet-stream:
            schema:
              type: string
              format: binary
          application/json:
            schema:
              allOf:
              - $ref: '#/components/schemas/StatedSettings'
              - type: object
                properties:
                  classify:
                    default: false
                    description: Add the model's own `classification`, which decides nothing
                    title: Classify
                    type: boolean
                  device_id:
                    description: The identity that the sender claims
                    maxLength: 128
                    pattern: ^\.*[A-Za-z0-9_:-][A-Za-z0-9._:-]*$
                    title: Device Id
                    type: string
                  captured_at:
                    type: string
                    format: date-time
                    description: When the first sample was captured; at most 15 hours ahead. By default, a file's `core:datetime`,
                      or else now
                  samples:
                    type: string
                    contentEncoding: base64
                    description: The raw body, in `datatype`
                  iq:
                    type: array
                    items:
                      type: array
                      items:
                        type: number
                      minItems: 2
                      maxItems: 2
                    description: '[[i, q], ...]'
                oneOf:
                - required:
                  - samples
                - required:
                  - iq
          multipart/form-data:
            schema:
              type: object
              properties:
                file:
                  type: array
                  items:
                    type: string
                    format: binary
                  minItems: 1
                  maxItems: 2
                  description: A capture, or a SigMF pair
              required:
              - file
  /scan:
    post:
      tags:
      - samples
      summary: Scan
      description: 'Give a verdict on each burst, in order: for batches and long recordings.'
      operationId: scan
      security:
      - key:
        - identify
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Verdicts'
        '401':
          description: UNAUTHORIZED
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '403':
          description: FORBIDDEN
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '503':
          description: SERVICE_UNAVAILABLE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '400':
          description: BAD_REQUEST
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '413':
          description: REQUEST_ENTITY_TOO_LARGE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '415':
          description: UNSUPPORTED_MEDIA_TYPE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '422':
          description: UNPROCESSABLE_ENTITY
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '429':
          description: TOO_MANY_REQUESTS
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
      parameters:
      - name: classify
        in: query
        description: Add the model's own `classification`, which decides nothing
        schema:
          default: false
          type: boolean
      - name: group
        in: query
        description: 'Add each burst''s `group`: 0 is the busiest transmitter, -1 a stray'
        schema:
          default: false
          type: boolean
      - name: decode
        in: query
        description: Read each frame's sender address, and verify against its owner
        schema:
          default: false
          type: boolean
      - name: claimed_addresses
        in: query
        description: 'In place of `decode`, with `packet_samples`: each packet''s address, or `-`, with commas between'
        schema:
          type: string
      - name: frame_counters
        in: query
        description: 'Beside those: a number or `-` each'
        schema:
          pattern: ^(-|[0-9]{1,10})(,(-|[0-9]{1,10}))*$
          type: string
      - name: captured_at
        in: query
        description: When the first sample was captured; at most 15 hours ahead. By default, a file's `core:datetime`, or
          else now
        schema:
          type: string
          format: date-time
      - name: protocol
        in: query
        description: '`wifi` (802.11 legacy preamble, 20 MHz) or `lora`'
        schema:
          enum:
          - wifi
          - lora
          type: string
      - name: sample_rate
        in: query
        description: Hz; at or above the signal's bandwidth
        schema:
          exclusiveMinimum: 0
          type: number
      - name: datatype
        in: query
        description: SigMF name of the sample format
        schema:
          default: cf32_le
          enum:
          - cf32_le
          - cf32_be
          - cf64_le
          - cf64_be
          - ci32_le
          - ci32_be
          - ci16_le
          - ci16_be
          - ci8
          - cu32_le
          - cu32_be
          - cu16_le
          - cu16_be
          - cu8
          type: string
      - name: center_frequency
        in: query
        description: Hz; the receiver's tuning
        schema:
          maximum: 100000000000.0
          minimum: 1000000.0
          type: number
      - name: channel_frequency
        in: query
        description: Hz; where the signal is, if not at center_frequency
        schema:
          maximum: 100000000000.0
          minimum: 1000000.0
          type: number
      - name: spreading_factor
        in: query
        description: LoRa
        schema:
          default: 7
          maximum: 12
          minimum: 7
          type: integer
      - name: bandwidth
        in: query
        description: LoRa, Hz
        schema:
          $ref: '#/components/schemas/Bandwidth'
          default: 125000
      - name: segment
        in: query
        description: 'LoRa: the preamble, or the 8 explicit-header symbols'
        schema:
          default: preamble
          enum:
          - preamble
          - header
          type: string
      - name: packet_samples
        in: query
        description: The body is packets of this length, each with one burst
        schema:
          maximum: 2147483648
          minimum: 128
          type: integer
      - name: receiver
        in: query
        description: The receiving radio
        schema:
          default: default
          maxLength: 128
          pattern: ^\.*[A-Za-z0-9_:-][A-Za-z0-9._:-]*$
          type: string
      requestBody:
        required: true
        description: 'Needs `protocol`, `sample_rate`: in the query, the JSON body, form fields or the uploaded file'
        content:
          application/octet-stream:
            schema:
              type: string
              format: binary
          application/json:
            schema:
              allOf:
              - $ref: '#/components/schemas/StatedSettings'
              - type: object
                properties:
                  classify:
                    default: false
                    description: Add the model's own `classification`, which decides nothing
                    title: Classify
                    type: boolean
                  group:
                    default: false
                    description: 'Add each burst''s `group`: 0 is the busiest transmitter, -1 a stray'
                    title: Group
                    type: boolean
                  decode:
                    default: false
                    description: Read each frame's sender address, and verify against its owner
                    title: Decode
                    type: boolean
                  claimed_addresses:
                    anyOf:
                    - type: string
                    - type: 'null'
                    description: 'In place of `decode`, with `packet_samples`: each packet''s address, or `-`, with commas
                      between'
                    title: Claimed Addresses
                  frame_counters:
                    anyOf:
                    - pattern: ^(-|[0-9]{1,10})(,(-|[0-9]{1,10}))*$
                      type: string
                    - type: 'null'
                    description: 'Beside those: a number or `-` each'
                    title: Frame Counters
                  captured_at:
                    type: string
                    format: date-time
                    description: When the first sample was captured; at most 15 hours ahead. By default, a file's `core:datetime`,
                      or else now
                  samples:
                    type: string
                    contentEncoding: base64
                    description: The raw body, in `datatype`
                  iq:
                    type: array
                    items:
                      type: array
                      items:
                        type: number
                      minItems: 2
                      maxItems: 2
                    description: '[[i, q], ...]'
                oneOf:
                - required:
                  - samples
                - required:
                  - iq
          multipart/form-data:
            schema:
              type: object
              properties:
                file:
                  type: array
                  items:
                    type: string
                    format: binary
                  minItems: 1
                  maxItems: 2
                  description: A capture, or a SigMF pair
              required:
              - file
  /enroll:
    post:
      tags:
      - samples
      summary: Enroll
      description: Add the body's bursts to a device, creating it if it is new. The answer follows the commit.
      operationId: enroll
      security:
      - key:
        - enroll
      parameters:
      - name: Idempotency-Key
        in: header
        required: false
        schema:
          type: string
          pattern: ^[!-~]([ -~]{0,253}[!-~])?$
          title: Idempotency-Key
        description: A request repeated with the same key is stored once
      - name: device_id
        in: query
        description: Created if it is new
        schema:
          maxLength: 128
          pattern: ^\.*[A-Za-z0-9_:-][A-Za-z0-9._:-]*$
          type: string
      - name: force
        in: query
        description: Enrol despite a conflict. Needs `admin` if the device exists
        schema:
          default: false
          type: boolean
      - name: replace
        in: query
        description: 'The device has a new radio: refuse the old one. Needs `admin`'
        schema:
          default: false
          type: boolean
      - name: group
        in: query
        description: Enrol only this transmitter, as `/scan` numbers them
        schema:
          minimum: 0
          type: integer
      - name: address
        in: query
        description: A MAC address, DevAddr or DevEUI that the device owns
        schema:
          maxLength: 32
          type: string
      - name: captured_at
        in: query
        description: When the first sample was captured; at most 15 hours ahead. By default, a file's `core:datetime`, or
          else now
        schema:
          type: string
          format: date-time
      - name: protocol
        in: query
        description: '`wifi` (802.11 legacy preamble, 20 MHz) or `lora`'
        schema:
          enum:
          - wifi
          - lora
          type: string
      - name: sample_rate
        in: query
        description: Hz; at or above the signal's bandwidth
        schema:
          exclusiveMinimum: 0
          type: number
      - name: datatype
        in: query
        description: SigMF name of the sample format
        schema:
          default: cf32_le
          enum:
          - cf32_le
          - cf32_be
          - cf64_le
          - cf64_be
          - ci32_le
          - ci32_be
          - ci16_le
          - ci16_be
          - ci8
          - cu32_le
          - cu32_be
          - cu16_le
          - cu16_be
          - cu8
          type: string
      - name: center_frequency
        in: query
        description: Hz; the receiver's tuning
        schema:
          maximum: 100000000000.0
          minimum: 1000000.0
          type: number
      - name: channel_frequency
        in: query
        description: Hz; where the signal is, if not at center_frequency
        schema:
          maximum: 100000000000.0
          minimum: 1000000.0
          type: number
      - name: spreading_factor
        in: query
        description: LoRa
        schema:
          default: 7
          maximum: 12
          minimum: 7
          type: integer
      - name: bandwidth
        in: query
        description: LoRa, Hz
        schema:
          $ref: '#/components/schemas/Bandwidth'
          default: 125000
      - name: segment
        in: query
        description: 'LoRa: the preamble, or the 8 explicit-header symbols'
        schema:
          default: preamble
          enum:
          - preamble
          - header
          type: string
      - name: packet_samples
        in: query
        description: The body is packets of this length, each with one burst
        schema:
          maximum: 2147483648
          minimum: 128
          type: integer
      - name: receiver
        in: query
        description: The receiving radio
        schema:
          default: default
          maxLength: 128
          pattern: ^\.*[A-Za-z0-9_:-][A-Za-z0-9._:-]*$
          type: string
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Enrolled'
        '401':
          description: UNAUTHORIZED
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '403':
          description: FORBIDDEN
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '503':
          description: SERVICE_UNAVAILABLE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '400':
          description: BAD_REQUEST
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '413':
          description: REQUEST_ENTITY_TOO_LARGE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '415':
          description: UNSUPPORTED_MEDIA_TYPE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '422':
          description: UNPROCESSABLE_ENTITY
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '404':
          description: NOT_FOUND
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '409':
          description: CONFLICT
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '429':
          description: TOO_MANY_REQUESTS
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
      requestBody:
        required: true
        description: 'Needs `device_id`, `protocol`, `sample_rate`: in the query, the JSON body, form fields or the uploaded
          file'
        content:
          application/octet-stream:
            schema:
              type: string
              format: binary
          application/json:
            schema:
              allOf:
              - $ref: '#/components/schemas/StatedSettings'
              - type: object
                properties:
                  device_id:
                    description: Created if it is new
                    maxLength: 128
                    pattern: ^\.*[A-Za-z0-9_:-][A-Za-z0-9._:-]*$
                    title: Device Id
                    type: string
                  force:
                    default: false
                    description: Enrol despite a conflict. Needs `admin` if the device exists
                    title: Force
                    type: boolean
                  replace:
                    default: false
                    description: 'The device has a new radio: refuse the old one. Needs `admin`'
                    title: Replace
                    type: boolean
                  group:
                    anyOf:
                    - minimum: 0
                      type: integer
                    - type: 'null'
                    description: Enrol only this transmitter, as `/scan` numbers them
                    title: Group
                  address:
                    anyOf:
                    - maxLength: 32
                      type: string
                    - type: 'null'
                    description: A MAC address, DevAddr or DevEUI that the device owns
                    title: Address
                  captured_at:
                    type: string
                    format: date-time
                    description: When the first sample was captured; at most 15 hours ahead. By default, a file's `core:datetime`,
                      or else now
                  samples:
                    type: string
                    contentEncoding: base64
                    description: The raw body, in `datatype`
                  iq:
                    type: array
                    items:
                      type: array
                      items:
                        type: number
                      minItems: 2
                      maxItems: 2
                    description: '[[i, q], ...]'
                oneOf:
                - required:
                  - samples
                - required:
                  - iq
          multipart/form-data:
            schema:
              type: object
              properties:
                file:
                  type: array
                  items:
                    type: string
                    format: binary
                  minItems: 1
                  maxItems: 2
                  description: A capture, or a SigMF pair
              required:
              - file
  /inspect:
    post:
      tags:
      - samples
      summary: Inspect
      description: Show a capture's spectrogram and bursts, or why it has none. Nothing is judged, logged as a verdict or
        stored.
      operationId: inspect
      security:
      - key:
        - admin
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Inspection'
        '401':
          description: UNAUTHORIZED
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '403':
          description: FORBIDDEN
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '503':
          description: SERVICE_UNAVAILABLE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '400':
          description: BAD_REQUEST
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '413':
          description: REQUEST_ENTITY_TOO_LARGE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '415':
          description: UNSUPPORTED_MEDIA_TYPE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '422':
          description: UNPROCESSABLE_ENTITY
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '429':
          description: TOO_MANY_REQUESTS
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
      parameters:
      - name: first_sample
        in: query
        description: Where the spectrogram starts
        schema:
          default: 0
          minimum: 0
          type: integer
      - name: sample_count
        in: query
        description: How much it covers; by default, the rest
        schema:
          minimum: 1
          type: integer
      - name: captured_at
        in: query
        description: When the first sample was captured; at most 15 hours ahead. By default, a file's `core:datetime`, or
          else now
        schema:
          type: string
          format: date-time
      - name: protocol
        in: query
        description: '`wifi` (802.11 legacy preamble, 20 MHz) or `lora`'
        schema:
          enum:
          - wifi
          - lora
          type: string
      - name: sample_rate
        in: query
        description: Hz; at or above the signal's bandwidth
        schema:
          exclusiveMinimum: 0
          type: number
      - name: datatype
        in: query
        description: SigMF name of the sample format
        schema:
          default: cf32_le
          enum:
          - cf32_le
          - cf32_be
          - cf64_le
          - cf64_be
          - ci32_le
          - ci32_be
          - ci16_le
          - ci16_be
          - ci8
          - cu32_le
          - cu32_be
          - cu16_le
          - cu16_be
          - cu8
          type: string
      - name: center_frequency
        in: query
        description: Hz; the receiver's tuning
        schema:
          maximum: 100000000000.0
          minimum: 1000000.0
          type: number
      - name: channel_frequency
        in: query
        description: Hz; where the signal is, if not at center_frequency
        schema:
          maximum: 100000000000.0
          minimum: 1000000.0
          type: number
      - name: spreading_factor
        in: query
        description: LoRa
        schema:
          default: 7
          maximum: 12
          minimum: 7
          type: integer
      - name: bandwidth
        in: query
        description: LoRa, Hz
        schema:
          $ref: '#/components/schemas/Bandwidth'
          default: 125000
      - name: segment
        in: query
        description: 'LoRa: the preamble, or the 8 explicit-header symbols'
        schema:
          default: preamble
          enum:
          - preamble
          - header
          type: string
      - name: packet_samples
        in: query
        description: The body is packets of this length, each with one burst
        schema:
          maximum: 2147483648
          minimum: 128
          type: integer
      - name: receiver
        in: query
        description: The receiving radio
        schema:
          default: default
          maxLength: 128
          pattern: ^\.*[A-Za-z0-9_:-][A-Za-z0-9._:-]*$
          type: string
      requestBody:
        required: true
        description: 'Needs `protocol`, `sample_rate`: in the query, the JSON body, form fields or the uploaded file'
        content:
          application/octet-stream:
            schema:
              type: string
              format: binary
          application/json:
            schema:
              allOf:
              - $ref: '#/components/schemas/StatedSettings'
              - type: object
                properties:
                  first_sample:
                    default: 0
                    description: Where the spectrogram starts
                    minimum: 0
                    title: First Sample
                    type: integer
                  sample_count:
                    anyOf:
                    - minimum: 1
                      type: integer
                    - type: 'null'
                    description: How much it covers; by default, the rest
                    title: Sample Count
                  captured_at:
                    type: string
                    format: date-time
                    description: When the first sample was captured; at most 15 hours ahead. By default, a file's `core:datetime`,
                      or else now
                  samples:
                    type: string
                    contentEncoding: base64
                    description: The raw body, in `datatype`
                  iq:
                    type: array
                    items:
                      type: array
                      items:
                        type: number
                      minItems: 2
                      maxItems: 2
                    description: '[[i, q], ...]'
                oneOf:
                - required:
                  - samples
                - required:
                  - iq
          multipart/form-data:
            schema:
              type: object
              properties:
                file:
                  type: array
                  items:
                    type: string
                    format: binary
                  minItems: 1
                  maxItems: 2
                  description: A capture, or a SigMF pair
              required:
              - file
  /devices:
    get:
      tags:
      - devices
      summary: List Devices
      description: List devices in order of id.
      operationId: list_devices
      security:
      - key:
        - read
      parameters:
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 10000
          minimum: 1
          default: 1000
          title: Limit
      - name: after
        in: query
        required: false
        schema:
          type: string
          maxLength: 128
          pattern: ^[A-Za-z0-9._:-]*$
          default: ''
          title: After
      - name: search
        in: query
        required: false
        schema:
          type: string
          maxLength: 128
          pattern: ^[^\x00]*$
          description: Of an id, label or address
          default: ''
          title: Search
        description: Of an id, label or address
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DevicePage'
        '401':
          description: UNAUTHORIZED
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '403':
          description: FORBIDDEN
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '503':
          description: SERVICE_UNAVAILABLE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '422':
          description: UNPROCESSABLE_ENTITY
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
  /devices/{device_id}:
    get:
      tags:
      - devices
      summary: Get Device
      description: Show a device, its templates and its enrolments.
      operationId: get_device
      security:
      - key:
        - read
      parameters:
      - name: device_id
        in: path
        required: true
        schema:
          type: string
          maxLength: 128
          pattern: ^\.*[A-Za-z0-9_:-][A-Za-z0-9._:-]*$
          title: Device Id
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DeviceDetail'
        '401':
          description: UNAUTHORIZED
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '403':
          description: FORBIDDEN
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '503':
          description: SERVICE_UNAVAILABLE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '404':
          description: NOT_FOUND
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '422':
          description: UNPROCESSABLE_ENTITY
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
    patch:
      tags:
      - devices
      summary: Change Device
      description: Label, revoke or reinstate a device, set its addresses, or make it a reference.
      operationId: change_device
      security:
      - key:
        - admin
      parameters:
      - name: device_id
        in: path
        required: true
        schema:
          type: string
          maxLength: 128
          pattern: ^\.*[A-Za-z0-9_:-][A-Za-z0-9._:-]*$
          title: Device Id
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/DeviceChange'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DeviceDetail'
        '401':
          description: UNAUTHORIZED
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '403':
          description: FORBIDDEN
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '503':
          description: SERVICE_UNAVAILABLE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '400':
          description: BAD_REQUEST
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '413':
          description: REQUEST_ENTITY_TOO_LARGE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '415':
          description: UNSUPPORTED_MEDIA_TYPE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '422':
          description: UNPROCESSABLE_ENTITY
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '404':
          description: NOT_FOUND
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '409':
          description: CONFLICT
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
    delete:
      tags:
      - devices
      summary: Delete Device
      description: Erase a device with its samples and fingerprints. Its events stay.
      operationId: delete_device
      security:
      - key:
        - admin
      parameters:
      - name: device_id
        in: path
        required: true
        schema:
          type: string
          maxLength: 128
          pattern: ^\.*[A-Za-z0-9_:-][A-Za-z0-9._:-]*$
          title: Device Id
      responses:
        '204':
          description: Successful Response
        '401':
          description: UNAUTHORIZED
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '403':
          description: FORBIDDEN
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '503':
          description: SERVICE_UNAVAILABLE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '404':
          description: NOT_FOUND
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '422':
          description: UNPROCESSABLE_ENTITY
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
  /devices/{device_id}/enrolments/{enrolment_id}:
    delete:
      tags:
      - devices
      summary: Delete Enrolment
      description: Undo one enrolment, and erase its samples.
      operationId: delete_enrolment
      security:
      - key:
        - admin
      parameters:
      - name: device_id
        in: path
        required: true
        schema:
          type: string
          maxLength: 128
          pattern: ^\.*[A-Za-z0-9_:-][A-Za-z0-9._:-]*$
          title: Device Id
      - name: enrolment_id
        in: path
        required: true
        schema:
          type: string
          maxLength: 128
          pattern: ^\.*[A-Za-z0-9_:-][A-Za-z0-9._:-]*$
          title: Enrolment Id
      responses:
        '204':
          description: Successful Response
        '401':
          description: UNAUTHORIZED
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '403':
          description: FORBIDDEN
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '503':
          description: SERVICE_UNAVAILABLE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '404':
          description: NOT_FOUND
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '409':
          description: CONFLICT
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '422':
          description: UNPROCESSABLE_ENTITY
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
  /addresses/move:
    post:
      tags:
      - devices
      summary: Move
      description: Take an address from whichever device has it and give it to another, in one step.
      operationId: move
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Move'
        required: true
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Moved'
        '401':
          description: UNAUTHORIZED
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '403':
          description: FORBIDDEN
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '503':
          description: SERVICE_UNAVAILABLE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '400':
          description: BAD_REQUEST
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '413':
          description: REQUEST_ENTITY_TOO_LARGE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '415':
          description: UNSUPPORTED_MEDIA_TYPE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '422':
          description: UNPROCESSABLE_ENTITY
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
      security:
      - key:
        - addresses
  /incidents:
    get:
      tags:
      - incidents
      summary: List Incidents
      description: Page through incidents, newest first. To follow them, pass the highest `change` seen as `changed_after`.
      operationId: list_incidents
      security:
      - key:
        - read
      parameters:
      - name: kind
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - spoofing
            - radio_changed
            - revoked_active
            - frames_unjudged
            - device_silent
            - receiver_silent
            - receiver_changed
            type: string
          - type: 'null'
          title: Kind
      - name: state
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - open
            - acknowledged
            - muted
            - resolved
            type: string
          - const: unresolved
            type: string
          - type: 'null'
          title: State
      - name: device_id
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 128
            pattern: ^\.*[A-Za-z0-9_:-][A-Za-z0-9._:-]*$
          - type: 'null'
          title: Device Id
      - name: address
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 32
          - type: 'null'
          description: One of its `addresses`
          title: Address
        description: One of its `addresses`
      - name: since
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          description: Of `opened_at`
          title: Since
        description: Of `opened_at`
      - name: until
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Until
      - name: before
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            maximum: 9007199254740992
            minimum: 0
          - type: 'null'
          description: Only those with a lower id
          title: Before
        description: Only those with a lower id
      - name: changed_after
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            maximum: 9007199254740992
            minimum: 0
          - type: 'null'
          description: Only those with a higher `change`, in its order
          title: Changed After
        description: Only those with a higher `change`, in its order
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          default: 100
          title: Limit
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/IncidentPage'
        '401':
          description: UNAUTHORIZED
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '403':
          description: FORBIDDEN
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '503':
          description: SERVICE_UNAVAILABLE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '422':
          description: UNPROCESSABLE_ENTITY
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
  /incidents/{incident_id}:
    get:
      tags:
      - incidents
      summary: Get Incident
      description: Show an incident, with the scores and offsets of the owner's packets and of the other radio's over time.
      operationId: get_incident
      security:
      - key:
        - read
      parameters:
      - name: incident_id
        in: path
        required: true
        schema:
          type: integer
          maximum: 9007199254740992
          minimum: 0
          title: Incident Id
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/IncidentDetail'
        '401':
          description: UNAUTHORIZED
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '403':
          description: FORBIDDEN
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '503':
          description: SERVICE_UNAVAILABLE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '404':
          description: NOT_FOUND
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '422':
          description: UNPROCESSABLE_ENTITY
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
    patch:
      tags:
      - incidents
      summary: Triage Incident
      description: Acknowledge, mute, resolve or reopen an incident.
      operationId: triage_incident
      security:
      - key:
        - admin
      parameters:
      - name: incident_id
        in: path
        required: true
        schema:
          type: integer
          maximum: 9007199254740992
          minimum: 0
          title: Incident Id
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Triage'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/IncidentDetail'
        '401':
          description: UNAUTHORIZED
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '403':
          description: FORBIDDEN
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '503':
          description: SERVICE_UNAVAILABLE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '400':
          description: BAD_REQUEST
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '413':
          description: REQUEST_ENTITY_TOO_LARGE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '415':
          description: UNSUPPORTED_MEDIA_TYPE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '422':
          description: UNPROCESSABLE_ENTITY
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '404':
          description: NOT_FOUND
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '409':
          description: CONFLICT
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
  /incidents/{incident_id}/sender:
    get:
      tags:
      - incidents
      summary: Identify Sender
      description: Say who sent an incident's packets, by identifying its stored bursts against the whole gallery.
      operationId: identify_sender
      security:
      - key:
        - read
      parameters:
      - name: incident_id
        in: path
        required: true
        schema:
          type: integer
          maximum: 9007199254740992
          minimum: 0
          title: Incident Id
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Sender'
        '401':
          description: UNAUTHORIZED
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '403':
          description: FORBIDDEN
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '503':
          description: SERVICE_UNAVAILABLE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '404':
          description: NOT_FOUND
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '422':
          description: UNPROCESSABLE_ENTITY
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
  /survey:
    get:
      tags:
      - incidents
      summary: Survey Fleet
      description: Say which devices each receiver hears well enough to protect, and how many false alarms a day to expect.
      operationId: survey_fleet
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Survey'
        '401':
          description: UNAUTHORIZED
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '403':
          description: FORBIDDEN
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '503':
          description: SERVICE_UNAVAILABLE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
      security:
      - key:
        - read
  /learning:
    get:
      tags:
      - learning
      summary: Show Learning
      description: Show the latest period's progress, and what became of each device.
      operationId: show_learning
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Period'
        '401':
          description: UNAUTHORIZED
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '403':
          description: FORBIDDEN
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '503':
          description: SERVICE_UNAVAILABLE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '404':
          description: NOT_FOUND
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
      security:
      - key:
        - read
    post:
      tags:
      - learning
      summary: Start Learning
      description: Open a period in which decoded frames from the listed addresses are held, and at whose end they are enrolled.
      operationId: start_learning
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Inventory'
        required: true
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Period'
        '401':
          description: UNAUTHORIZED
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '403':
          description: FORBIDDEN
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '503':
          description: SERVICE_UNAVAILABLE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '400':
          description: BAD_REQUEST
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '413':
          description: REQUEST_ENTITY_TOO_LARGE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '415':
          description: UNSUPPORTED_MEDIA_TYPE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '422':
          description: UNPROCESSABLE_ENTITY
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '409':
          description: CONFLICT
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
      security:
      - key:
        - admin
    delete:
      tags:
      - learning
      summary: Cancel Learning
      description: End the period, and erase what it holds.
      operationId: cancel_learning
      responses:
        '204':
          description: Successful Response
        '401':
          description: UNAUTHORIZED
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '403':
          description: FORBIDDEN
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '503':
          description: SERVICE_UNAVAILABLE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
      security:
      - key:
        - admin
  /learning/finish:
    post:
      tags:
      - learning
      summary: Finish Learning
      description: End the period now, and enrol what it has heard.
      operationId: finish_learning
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Period'
        '401':
          description: UNAUTHORIZED
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '403':
          description: FORBIDDEN
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '503':
          description: SERVICE_UNAVAILABLE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '404':
          description: NOT_FOUND
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
      security:
      - key:
        - admin
  /strangers:
    get:
      tags:
      - gallery
      summary: List Strangers
      description: Group the stored bursts that no enrolment knows by transmitter, busiest first.
      operationId: list_strangers
      security:
      - key:
        - read
      parameters:
      - name: address
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 32
          - type: 'null'
          title: Address
      - name: heard_at
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          description: Its capture time, within 2 s
          title: Heard At
        description: Its capture time, within 2 s
      - name: cfo_hz
        in: query
        required: false
        schema:
          anyOf:
          - type: number
          - type: 'null'
          description: Its carrier offset, within 1 Hz
          title: Cfo Hz
        description: Its carrier offset, within 1 Hz
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Strangers'
        '401':
          description: UNAUTHORIZED
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '403':
          description: FORBIDDEN
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '503':
          description: SERVICE_UNAVAILABLE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '422':
          description: UNPROCESSABLE_ENTITY
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
  /strangers/{stranger_id}/enroll:
    post:
      tags:
      - gallery
      summary: Enroll Stranger
      description: Enrol a stranger from its stored bursts.
      operationId: enroll_stranger
      security:
      - key:
        - admin
      parameters:
      - name: stranger_id
        in: path
        required: true
        schema:
          type: integer
          maximum: 9007199254740992
          minimum: 0
          title: Stranger Id
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Adoption'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DeviceDetail'
        '401':
          description: UNAUTHORIZED
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '403':
          description: FORBIDDEN
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '503':
          description: SERVICE_UNAVAILABLE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '400':
          description: BAD_REQUEST
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '413':
          description: REQUEST_ENTITY_TOO_LARGE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '415':
          description: UNSUPPORTED_MEDIA_TYPE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '422':
          description: UNPROCESSABLE_ENTITY
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '404':
          description: NOT_FOUND
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '409':
          description: CONFLICT
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
  /receivers:
    get:
      tags:
      - gallery
      summary: List Receivers
      description: List what each receiver can recognise under each radio setting, and the state of each that sends traffic.
      operationId: list_receivers
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Receivers'
        '401':
          description: UNAUTHORIZED
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '403':
          description: FORBIDDEN
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '503':
          description: SERVICE_UNAVAILABLE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
      security:
      - key:
        - read
  /gallery/map:
    get:
      tags:
      - gallery
      summary: Draw Map
      description: Place each device along the two directions in which fingerprints differ most, for each receiver and setting.
      operationId: draw_map
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Maps'
        '401':
          description: UNAUTHORIZED
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '403':
          description: FORBIDDEN
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '503':
          description: SERVICE_UNAVAILABLE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
      security:
      - key:
        - admin
  /gallery/check:
    get:
      tags:
      - gallery
      summary: Check
      description: Estimate each protocol's error rates on the enrolled devices, and list those that cannot be told apart.
      operationId: check
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                additionalProperties:
                  $ref: '#/components/schemas/GalleryCheck'
                type: object
                title: Response Check
        '401':
          description: UNAUTHORIZED
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '403':
          description: FORBIDDEN
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '503':
          description: SERVICE_UNAVAILABLE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '429':
          description: TOO_MANY_REQUESTS
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
      security:
      - key:
        - admin
  /events:
    get:
      tags:
      - events
      summary: List Events
      description: Page through changes and verdicts, newest first. To follow the log, pass the highest id seen as `after`.
      operationId: list_events
      security:
      - key:
        - read
      parameters:
      - name: kind
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - device_enrolled
            - device_updated
            - device_revoked
            - device_reinstated
            - device_deleted
            - enrolment_undone
            - incident_triaged
            - learning_started
            - learning_updated
            - learning_ended
            - key_created
            - key_revoked
            - model_promoted
            - model_rolled_back
            - backup_restored
            type: string
          - enum:
            - verdict
            - audit
            type: string
          - type: 'null'
          description: '`audit` is all but verdicts'
          title: Kind
        description: '`audit` is all but verdicts'
      - name: device_id
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 128
            pattern: ^\.*[A-Za-z0-9_:-][A-Za-z0-9._:-]*$
          - type: 'null'
          title: Device Id
      - name: address
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            maxLength: 32
          - type: 'null'
          description: The sender address that a decoded frame bore
          title: Address
        description: The sender address that a decoded frame bore
      - name: decision
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - accept
            - reject
            - inconclusive
            type: string
          - type: 'null'
          title: Decision
      - name: reason
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            pattern: ^[a-z_]{1,32}$
          - type: 'null'
          title: Reason
      - name: since
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Since
      - name: until
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Until
      - name: received_since
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          description: A device's `created` leaves out its id's past
          title: Received Since
        description: A device's `created` leaves out its id's past
      - name: before
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            maximum: 9007199254740992
            minimum: 0
          - type: 'null'
          description: Only events with a lower id
          title: Before
        description: Only events with a lower id
      - name: after
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            maximum: 9007199254740992
            minimum: 0
          - type: 'null'
          description: Only events with a higher id; oldest come first
          title: After
        description: Only events with a higher id; oldest come first
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
          default: 100
          title: Limit
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/EventPage'
        '401':
          description: UNAUTHORIZED
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '403':
          description: FORBIDDEN
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '503':
          description: SERVICE_UNAVAILABLE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '422':
          description: UNPROCESSABLE_ENTITY
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
  /models:
    get:
      tags:
      - models
      summary: List Models
      description: List the model store, with the processor that each model in use runs on.
      operationId: list_models
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Models'
        '401':
          description: UNAUTHORIZED
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '403':
          description: FORBIDDEN
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '503':
          description: SERVICE_UNAVAILABLE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
      security:
      - key:
        - read
  /models/promote:
    post:
      tags:
      - models
      summary: Promote
      description: Fingerprint the stored bursts with this model, then switch to it. The old model serves meanwhile.
      operationId: promote
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Promotion'
        required: true
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Models'
        '401':
          description: UNAUTHORIZED
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '403':
          description: FORBIDDEN
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '503':
          description: SERVICE_UNAVAILABLE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '400':
          description: BAD_REQUEST
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '413':
          description: REQUEST_ENTITY_TOO_LARGE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '415':
          description: UNSUPPORTED_MEDIA_TYPE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '422':
          description: UNPROCESSABLE_ENTITY
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '429':
          description: TOO_MANY_REQUESTS
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
      security:
      - key:
        - admin
  /models/rollback:
    post:
      tags:
      - models
      summary: Roll Back
      description: Return to the model that was active before this one.
      operationId: roll_back
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Rollback'
        required: true
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Models'
        '401':
          description: UNAUTHORIZED
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '403':
          description: FORBIDDEN
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '503':
          description: SERVICE_UNAVAILABLE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '400':
          description: BAD_REQUEST
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '413':
          description: REQUEST_ENTITY_TOO_LARGE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '415':
          description: UNSUPPORTED_MEDIA_TYPE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '422':
          description: UNPROCESSABLE_ENTITY
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '409':
          description: CONFLICT
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '429':
          description: TOO_MANY_REQUESTS
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
      security:
      - key:
        - admin
  /protocols:
    get:
      tags:
      - protocols
      summary: List Protocols
      description: List the protocols, each with the radio settings that apply to it alone.
      operationId: list_protocols
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Protocols'
        '401':
          description: UNAUTHORIZED
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '403':
          description: FORBIDDEN
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '503':
          description: SERVICE_UNAVAILABLE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
      security:
      - key:
        - admin
  /keys:
    get:
      tags:
      - keys
      summary: List Keys
      description: List the stored keys, without their secrets.
      operationId: list_keys
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Keys'
        '401':
          description: UNAUTHORIZED
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '403':
          description: FORBIDDEN
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '503':
          description: SERVICE_UNAVAILABLE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
      security:
      - key:
        - admin
    post:
      tags:
      - keys
      summary: Create Key
      description: Make a key.
      operationId: create_key
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/KeyRequest'
        required: true
      responses:
        '201':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NewKey'
        '401':
          description: UNAUTHORIZED
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '403':
          description: FORBIDDEN
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '503':
          description: SERVICE_UNAVAILABLE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '400':
          description: BAD_REQUEST
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '413':
          description: REQUEST_ENTITY_TOO_LARGE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '415':
          description: UNSUPPORTED_MEDIA_TYPE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '422':
          description: UNPROCESSABLE_ENTITY
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
      security:
      - key:
        - admin
  /keys/{key_id}:
    delete:
      tags:
      - keys
      summary: Revoke Key
      description: Revoke a key for good.
      operationId: revoke_key
      security:
      - key:
        - admin
      parameters:
      - name: key_id
        in: path
        required: true
        schema:
          type: string
          pattern: ^[0-9a-z]{1,64}$
          title: Key Id
      responses:
        '204':
          description: Successful Response
        '401':
          description: UNAUTHORIZED
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '403':
          description: FORBIDDEN
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '503':
          description: SERVICE_UNAVAILABLE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '404':
          description: NOT_FOUND
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
        '422':
          description: UNPROCESSABLE_ENTITY
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
  /healthz:
    get:
      tags:
      - health
      summary: Health
      description: Show that the process is alive.
      operationId: health
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
  /readyz:
    get:
      tags:
      - health
      summary: Readiness
      description: Show that the models are loaded, the gallery is current and the database can be written; else answer 503.
      operationId: readiness
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
        '503':
          description: SERVICE_UNAVAILABLE
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/ProblemDocument'
  /metrics:
    get:
      tags:
      - health
      summary: Metrics
      description: Report Prometheus metrics, summed over this machine's workers.
      operationId: metrics
      responses:
        '200':
          description: Successful Response
          content:
            text/plain:
              schema:
                type: string
components:
  schemas:
    Adoption:
      properties:
        device_id:
          type: string
          maxLength: 128
          pattern: ^\.*[A-Za-z0-9_:-][A-Za-z0-9._:-]*$
          title: Device Id
          description: Created if it is new
        force:
          type: boolean
          title: Force
          description: Enrol despite a conflict
          default: false
      additionalProperties: false
      type: object
      required:
      - device_id
      title: Adoption
    Bandwidth:
      type: integer
      enum:
      - 125000
      - 250000
      - 500000
      title: Bandwidth
      description: LoRa bandwidths, in Hz.
    BurstReport:
      properties:
        start_sample:
          type: integer
          title: Start Sample
          description: Where the preamble or header starts, in samples of the body
        snr_db:
          type: number
          title: Snr Db
          description: Within the signal's bandwidth
        cfo_hz:
          type: number
          title: Cfo Hz
          description: Positive when the sender is above the channel's frequency
        clipped:
          type: number
          title: Clipped
          description: The share of I and Q values at the converter's limit
        damage:
          anyOf:
          - type: string
            enum:
            - lost_samples
            - gain_step
            - missing_start
            - collision
            - wrong_sample_rate
            - swapped_iq
            - poor_fit
          - type: 'null'
          title: Damage
          description: What spoiled the burst, if anything did
        group:
          type: integer
          title: Group
          description: 'With `group=true`: its transmitter; -1 for a stray'
      type: object
      required:
      - start_sample
      - snr_db
      - cfo_hz
      - clipped
      - damage
      title: BurstReport
    Candidate:
      properties:
        device_id:
          type: string
          title: Device Id
        score:
          type: number
          title: Score
      type: object
      required:
      - device_id
      - score
      title: Candidate
    Classification:
      properties:
        label:
          type: string
          title: Label
          description: One of the devices that the model was trained on, even for a stranger
        probability:
          type: number
          title: Probability
          description: The softmax of the model's head, averaged over usable bursts
      type: object
      required:
      - label
      - probability
      title: Classification
    ContextCheck:
      properties:
        receiver:
          type: string
          title: Receiver
        setting:
          type: string
          title: Setting
        devices:
          type: integer
          title: Devices
          description: How many were tried
        devices_across_days:
          type: integer
          title: Devices Across Days
          description: How many of them were tried on a day that their template had not seen
        genuine_accepted:
          anyOf:
          - type: number
          - type: 'null'
          title: Genuine Accepted
          description: Of those devices, if there are any. Otherwise on enrolled bursts, which gives an upper bound
        unreliable:
          items:
            type: string
          type: array
          title: Unreliable
          description: Devices that were refused more often than not
        strangers_accepted:
          anyOf:
          - type: number
          - type: 'null'
          title: Strangers Accepted
          description: Each device against the others
        strangers_accepted_at_most:
          anyOf:
          - type: number
          - type: 'null'
          title: Strangers Accepted At Most
          description: A 95% bound, counting devices rather than bursts
        look_alikes:
          items:
            $ref: '#/components/schemas/LookAlike'
          type: array
          title: Look Alikes
        notes:
          items:
            type: string
          type: array
          title: Notes
      type: object
      required:
      - receiver
      - setting
      - devices
      - devices_across_days
      - genuine_accepted
      - unreliable
      - strangers_accepted
      - strangers_accepted_at_most
      - look_alikes
      - notes
      title: ContextCheck
    Coverage:
      properties:
        receiver:
          type: string
          title: Receiver
        devices:
          type: integer
          title: Devices
          description: That it has enrolled
        protected:
          type: integer
          title: Protected
        bursts:
          type: integer
          title: Bursts
      type: object
      required:
      - receiver
      - devices
      - protected
      - bursts
      title: Coverage
    Device:
      properties:
        device_id:
          type: string
          title: Device Id
        state:
          type: string
          enum:
          - pending
          - active
          - revoked
          title: State
          description: '`pending` until some template has enough bursts, and strong enough'
        revoked:
          type: boolean
          title: Revoked
        reference:
          type: boolean
          title: Reference
        labels:
          additionalProperties:
            type: string
          type: object
          title: Labels
        addresses:
          items:
            type: string
          type: array
          title: Addresses
        bursts:
          type: integer
          title: Bursts
        created:
          type: string
          format: date-time
          title: Created
        last_seen:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Last Seen
          description: When it was last accepted
        last_score:
          anyOf:
          - type: number
          - type: 'null'
          title: Last Score
        cfo_drift_hz:
          anyOf:
          - type: number
          - type: 'null'
          title: Cfo Drift Hz
          description: How far its carrier then lay from its template
        templates:
          items:
            $ref: '#/components/schemas/TemplateSummary'
          type: array
          title: Templates
      type: object
      required:
      - device_id
      - state
      - revoked
      - reference
      - labels
      - addresses
      - bursts
      - created
      - last_seen
      - last_score
      - cfo_drift_hz
      - templates
      title: Device
    DeviceChange:
      properties:
        labels:
          anyOf:
          - additionalProperties:
              type: string
              maxLength: 1024
            propertyNames:
              maxLength: 128
              minLength: 1
            type: object
            maxProperties: 32
          - type: 'null'
          title: Labels
          description: Free text; replaces all labels
        label_changes:
          anyOf:
          - additionalProperties:
              anyOf:
              - type: string
                maxLength: 1024
              - type: 'null'
            propertyNames:
              maxLength: 128
              minLength: 1
            type: object
            maxProperties: 64
          - type: 'null'
          title: Label Changes
          description: Sets these labels, or with null removes them, and keeps the rest
        revoked:
          anyOf:
          - type: boolean
          - type: 'null'
          title: Revoked
          description: A revoked device is still recognised, and is rejected
        reference:
          anyOf:
          - type: boolean
          - type: 'null'
          title: Reference
          description: Track each receiver's drift from this device's bursts
        addresses:
          anyOf:
          - items:
              type: string
              maxLength: 32
            type: array
            maxItems: 64
          - type: 'null'
          title: Addresses
          description: MAC addresses, DevAddrs and DevEUIs; replaces all addresses
      additionalProperties: false
      type: object
      title: DeviceChange
      description: What is left out, or null, stays as it is.
    DeviceDetail:
      properties:
        device_id:
          type: string
          title: Device Id
        state:
          type: string
          enum:
          - pending
          - active
          - revoked
          title: State
          description: '`pending` until some template has enough bursts, and strong enough'
        revoked:
          type: boolean
          title: Revoked
        reference:
          type: boolean
          title: Reference
        labels:
          additionalProperties:
            type: string
          type: object
          title: Labels
        addresses:
          items:
            type: string
          type: array
          title: Addresses
        bursts:
          type: integer
          title: Bursts
        created:
          type: string
          format: date-time
          title: Created
        last_seen:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Last Seen
          description: When it was last accepted
        last_score:
          anyOf:
          - type: number
          - type: 'null'
          title: Last Score
        cfo_drift_hz:
          anyOf:
          - type: number
          - type: 'null'
          title: Cfo Drift Hz
          description: How far its carrier then lay from its template
        templates:
          items:
            $ref: '#/components/schemas/TemplateSummary'
          type: array
          title: Templates
        enrolments:
          items:
            $ref: '#/components/schemas/EnrolmentSummary'
          type: array
          title: Enrolments
      type: object
      required:
      - device_id
      - state
      - revoked
      - reference
      - labels
      - addresses
      - bursts
      - created
      - last_seen
      - last_score
      - cfo_drift_hz
      - templates
      - enrolments
      title: DeviceDetail
    DevicePage:
      properties:
        devices:
          items:
            $ref: '#/components/schemas/Device'
          type: array
          title: Devices
        total:
          type: integer
          title: Total
          description: On all pages
        next:
          anyOf:
          - type: string
          - type: 'null'
          title: Next
          description: Pass this as `after` for the next page
      type: object
      required:
      - devices
      - total
      - next
      title: DevicePage
    Enrolled:
      properties:
        device_id:
          type: string
          title: Device Id
        state:
          type: string
          enum:
          - pending
          - active
          - revoked
          title: State
          description: Under this protocol; a `pending` device needs more bursts to be accepted
        pending_reason:
          anyOf:
          - type: string
          - type: 'null'
          title: Pending Reason
          description: Why it cannot be accepted yet on this receiver and setting
        enrolment_id:
          type: string
          title: Enrolment Id
          description: With no new burst, that of an enrolment that holds them
        bursts_used:
          type: integer
          title: Bursts Used
        bursts_skipped:
          additionalProperties:
            type: integer
          type: object
          title: Bursts Skipped
          description: By reason; `duplicate` counts copies of other bursts
        bursts_total:
          type: integer
          title: Bursts Total
          description: All that the device has under this protocol
        model:
          type: string
          title: Model
        replayed:
          type: boolean
          title: Replayed
          description: An earlier request with this Idempotency-Key had already stored the bursts
        replaced:
          type: boolean
          title: Replaced
          description: It retired the radio that the device had before
      type: object
      required:
      - device_id
      - state
      - pending_reason
      - enrolment_id
      - bursts_used
      - bursts_skipped
      - bursts_total
      - model
      - replayed
      - replaced
      title: Enrolled
    EnrolmentSummary:
      properties:
        enrolment_id:
          type: string
          title: Enrolment Id
        created:
          type: string
          format: date-time
          title: Created
        captured_at:
          type: string
          format: date-time
          title: Captured At
          description: When its earliest burst was captured
        settings:
          $ref: '#/components/schemas/RadioSettings'
          title: Settings
        bursts_used:
          type: integer
          title: Bursts Used
        bursts_skipped:
          additionalProperties:
            type: integer
          type: object
          title: Bursts Skipped
        forced:
          type: boolean
          title: Forced
        retired:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Retired
          description: When its radio was replaced
      type: object
      required:
      - enrolment_id
      - created
      - captured_at
      - settings
      - bursts_used
      - bursts_skipped
      - forced
      - retired
      title: EnrolmentSummary
    Event:
      properties:
        id:
          type: integer
          title: Id
        time:
          type: string
          format: date-time
          title: Time
          description: 'For a verdict: when its first burst was captured'
        received_at:
          type: string
          format: date-time
          title: Received At
          description: By the service's clock, which retention goes by
        kind:
          anyOf:
          - type: string
            enum:
            - device_enrolled
            - device_updated
            - device_revoked
            - device_reinstated
            - device_deleted
            - enrolment_undone
            - incident_triaged
            - learning_started
            - learning_updated
            - learning_ended
            - key_created
            - key_revoked
            - model_promoted
            - model_rolled_back
            - backup_restored
          - type: string
            const: verdict
          title: Kind
        actor:
          type: string
          title: Actor
          description: The name of the key that was used
        request_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Request Id
        device_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Device Id
          description: 'For a verdict: the device that was claimed, accepted or is revoked'
        details:
          additionalProperties: true
          type: object
          title: Details
        verdict:
          anyOf:
          - $ref: '#/components/schemas/Verdict'
          - type: 'null'
          description: With its first 8 bursts; `details.bursts` sums up more
        sender:
          anyOf:
          - $ref: '#/components/schemas/Sender'
          - type: 'null'
          description: 'For a rejection: who sent it'
      type: object
      required:
      - id
      - time
      - received_at
      - kind
      - actor
      - request_id
      - device_id
      - details
      title: Event
    EventPage:
      properties:
        events:
          items:
            $ref: '#/components/schemas/Event'
          type: array
          title: Events
        next:
          anyOf:
          - type: integer
          - type: 'null'
          title: Next
          description: 'On a full page: the `before`, or if that was given the `after`, of the next'
      type: object
      required:
      - events
      - next
      title: EventPage
    FoundBurst:
      properties:
        start_sample:
          type: integer
          title: Start Sample
        snr_db:
          type: number
          title: Snr Db
        cfo_hz:
          type: number
          title: Cfo Hz
        fault:
          anyOf:
          - type: string
            enum:
            - clipped
            - low_snr
            - damaged
            - unsupported_frame
          - type: 'null'
          title: Fault
          description: Why it cannot be fingerprinted
        damage:
          anyOf:
          - type: string
            enum:
            - lost_samples
            - gain_step
            - missing_start
            - collision
            - wrong_sample_rate
            - swapped_iq
            - poor_fit
          - type: 'null'
          title: Damage
          description: What spoiled it, if anything did
        group:
          type: integer
          title: Group
          description: Its transmitter, as `/scan` and `/enroll` number them; -1 for a stray
      type: object
      required:
      - start_sample
      - snr_db
      - cfo_hz
      - fault
      - damage
      - group
      title: FoundBurst
    GalleryCheck:
      properties:
        stranger_accept_rate:
          type: number
          title: Stranger Accept Rate
          description: The setting that the thresholds follow from
        contexts:
          items:
            $ref: '#/components/schemas/ContextCheck'
          type: array
          title: Contexts
      type: object
      required:
      - stranger_accept_rate
      - contexts
      title: GalleryCheck
    Health:
      properties:
        status:
          type: string
          const: ok
          title: Status
          default: ok
      type: object
      title: Health
    Hearing:
      properties:
        receiver:
          type: string
          title: Receiver
        snr_db:
          type: number
          title: Snr Db
        cfo_hz:
          type: number
          title: Cfo Hz
        drift_ppm:
          anyOf:
          - type: number
          - type: 'null'
          title: Drift Ppm
          description: From the owner's template
        score:
          anyOf:
          - type: number
          - type: 'null'
          title: Score
          description: The hardware's, against the owner; null if it was not judged
        fault:
          anyOf:
          - type: string
          - type: 'null'
          title: Fault
          description: Why it was not
      type: object
      required:
      - receiver
      - snr_db
      - cfo_hz
      - drift_ppm
      - score
      - fault
      title: Hearing
      description: One receiver's part in a packet.
    Incident:
      properties:
        id:
          type: integer
          title: Id
        kind:
          type: string
          enum:
          - spoofing
          - radio_changed
          - revoked_active
          - frames_unjudged
          - device_silent
          - receiver_silent
          - receiver_changed
          title: Kind
        state:
          type: string
          enum:
          - open
          - acknowledged
          - muted
          - resolved
          title: State
          default: open
        resolution:
          anyOf:
          - type: string
            enum:
            - attack
            - genuine
            - replaced
            - dismissed
            - heard_again
            - receiver
            - readdressed
            - deleted
          - type: 'null'
          title: Resolution
        device_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Device Id
          description: Null if it is about a receiver
        protocol:
          anyOf:
          - type: string
          - type: 'null'
          title: Protocol
        addresses:
          items:
            type: string
          type: array
          title: Addresses
          description: That its packets bore
          default: []
        receivers:
          items:
            type: string
          type: array
          title: Receivers
        since:
          type: string
          format: date-time
          title: Since
          description: When its first packet was captured; for a silence, the last before it
        opened_at:
          type: string
          format: date-time
          title: Opened At
          description: When the packet that raised it was captured, or the silence grew too long
        last_at:
          type: string
          format: date-time
          title: Last At
        bursts:
          type: integer
          title: Bursts
          description: Its packets, each counted once however many receivers heard it
          default: 0
        evidence:
          anyOf:
          - type: number
          - type: 'null'
          title: Evidence
          description: The strongest so far, for another radio; it opens near 1
        owner_heard:
          type: boolean
          title: Owner Heard
          description: The enrolled radio has also sent since it began
          default: false
        detail:
          anyOf:
          - type: string
          - type: 'null'
          title: Detail
          description: Why the frames cannot be judged, or how the receiver changed
        note:
          anyOf:
          - type: string
          - type: 'null'
          title: Note
          description: The operator's
        enrolments:
          items:
            type: string
          type: array
          title: Enrolments
          description: That its resolution made; opening it again undoes them
          default: []
        retired:
          items:
            type: string
          type: array
          title: Retired
          description: The enrolments that its resolution retired
          default: []
        change:
          type: integer
          title: Change
          description: Rises when it opens or its kind or state changes; see `changed_after`
          default: 0
        summary:
          type: string
          title: Summary
          description: One sentence for an operator
          readOnly: true
      type: object
      required:
      - id
      - kind
      - receivers
      - since
      - opened_at
      - last_at
      - summary
      title: Incident
    IncidentDetail:
      properties:
        id:
          type: integer
          title: Id
        kind:
          type: string
          enum:
          - spoofing
          - radio_changed
          - revoked_active
          - frames_unjudged
          - device_silent
          - receiver_silent
          - receiver_changed
          title: Kind
        state:
          type: string
          enum:
          - open
          - acknowledged
          - muted
          - resolved
          title: State
          default: open
        resolution:
          anyOf:
          - type: string
            enum:
            - attack
            - genuine
            - replaced
            - dismissed
            - heard_again
            - receiver
            - readdressed
            - deleted
          - type: 'null'
          title: Resolution
        device_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Device Id
          description: Null if it is about a receiver
        protocol:
          anyOf:
          - type: string
          - type: 'null'
          title: Protocol
        addresses:
          items:
            type: string
          type: array
          title: Addresses
          description: That its packets bore
          default: []
        receivers:
          items:
            type: string
          type: array
          title: Receivers
        since:
          type: string
          format: date-time
          title: Since
          description: When its first packet was captured; for a silence, the last before it
        opened_at:
          type: string
          format: date-time
          title: Opened At
          description: When the packet that raised it was captured, or the silence grew too long
        last_at:
          type: string
          format: date-time
          title: Last At
        bursts:
          type: integer
          title: Bursts
          description: Its packets, each counted once however many receivers heard it
          default: 0
        evidence:
          anyOf:
          - type: number
          - type: 'null'
          title: Evidence
          description: The strongest so far, for another radio; it opens near 1
        owner_heard:
          type: boolean
          title: Owner Heard
          description: The enrolled radio has also sent since it began
          default: false
        detail:
          anyOf:
          - type: string
          - type: 'null'
          title: Detail
          description: Why the frames cannot be judged, or how the receiver changed
        note:
          anyOf:
          - type: string
          - type: 'null'
          title: Note
          description: The operator's
        enrolments:
          items:
            type: string
          type: array
          title: Enrolments
          description: That its resolution made; opening it again undoes them
          default: []
        retired:
          items:
            type: string
          type: array
          title: Retired
          description: The enrolments that its resolution retired
          default: []
        change:
          type: integer
          title: Change
          description: Rises when it opens or its kind or state changes; see `changed_after`
          default: 0
        trail:
          items:
            $ref: '#/components/schemas/Point'
          type: array
          title: Trail
          description: The first and the latest 100 packets around it, in order of time
        stored_bursts:
          type: integer
          title: Stored Bursts
          description: How many receptions' preambles it keeps
        summary:
          type: string
          title: Summary
          description: One sentence for an operator
          readOnly: true
      type: object
      required:
      - id
      - kind
      - receivers
      - since
      - opened_at
      - last_at
      - trail
      - stored_bursts
      - summary
      title: IncidentDetail
    IncidentPage:
      properties:
        incidents:
          items:
            $ref: '#/components/schemas/Incident'
          type: array
          title: Incidents
        next:
          anyOf:
          - type: integer
          - type: 'null'
          title: Next
          description: 'On a full page: the next one''s `before`, or its `changed_after` if that was given'
      type: object
      required:
      - incidents
      - next
      title: IncidentPage
    Inspection:
      properties:
        settings:
          $ref: '#/components/schemas/RadioSettings'
          description: With what the file states
        sample_count:
          type: integer
          title: Sample Count
        burst_samples:
          type: integer
          title: Burst Samples
          description: The length of the part of a burst that is fingerprinted
        bandwidth_hz:
          type: number
          title: Bandwidth Hz
          description: The signal's
        bursts:
          items:
            $ref: '#/components/schemas/FoundBurst'
          type: array
          title: Bursts
        causes:
          items:
            type: string
          type: array
          title: Causes
          description: 'If bursts are missing or unusable: why, likeliest first'
        spectrogram:
          $ref: '#/components/schemas/Spectrogram'
      type: object
      required:
      - settings
      - sample_count
      - burst_samples
      - bandwidth_hz
      - bursts
      - causes
      - spectrogram
      title: Inspection
    Inventory:
      properties:
        days:
          type: number
          maximum: 30.0
          exclusiveMinimum: 0.0
          title: Days
          description: Of traffic, by its capture times; or by the clock, if sooner
        devices:
          items:
            $ref: '#/components/schemas/Listed'
          type: array
          maxItems: 20000
          minItems: 1
          title: Devices
      additionalProperties: false
      type: object
      required:
      - days
      - devices
      title: Inventory
    Key:
      properties:
        name:
          type: string
          maxLength: 128
          pattern: ^\.*[A-Za-z0-9_:-][A-Za-z0-9._:-]*$
          title: Name
          description: Shown as the actor in events
        scopes:
          items:
            type: string
            enum:
            - identify
            - enroll
            - read
            - addresses
            - admin
          type: array
          maxItems: 5
          minItems: 1
          title: Scopes
          description: '`admin` includes the others'
        key_id:
          type: string
          title: Key Id
        created:
          type: string
          format: date-time
          title: Created
        revoked:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Revoked
      additionalProperties: false
      type: object
      required:
      - name
      - scopes
      - key_id
      - created
      - revoked
      title: Key
    KeyRequest:
      properties:
        name:
          type: string
          maxLength: 128
          pattern: ^\.*[A-Za-z0-9_:-][A-Za-z0-9._:-]*$
          title: Name
          description: Shown as the actor in events
        scopes:
          items:
            type: string
            enum:
            - identify
            - enroll
            - read
            - addresses
            - admin
          type: array
          maxItems: 5
          minItems: 1
          title: Scopes
          description: '`admin` includes the others'
      additionalProperties: false
      type: object
      required:
      - name
      - scopes
      title: KeyRequest
    Keys:
      properties:
        keys:
          items:
            $ref: '#/components/schemas/Key'
          type: array
          title: Keys
      type: object
      required:
      - keys
      title: Keys
    Learner:
      properties:
        device_id:
          type: string
          title: Device Id
        state:
          type: string
          enum:
          - listening
          - enrolled
          - flagged
          - too_few
          - unheard
          title: State
        reason:
          anyOf:
          - type: string
          - type: 'null'
          title: Reason
          description: Why it was not enrolled
        addresses:
          items:
            type: string
          type: array
          title: Addresses
        bursts:
          type: integer
          title: Bursts
          description: Held so far, from all receivers
      type: object
      required:
      - device_id
      - state
      - reason
      - addresses
      - bursts
      title: Learner
    Link:
      properties:
        receiver:
          type: string
          title: Receiver
        bursts:
          type: integer
          title: Bursts
          description: That it enrolled
        snr_db:
          type: number
          title: Snr Db
          description: Of a typical one
        packets_needed:
          type: integer
          title: Packets Needed
          description: About how many, as strong as the device's own, give another radio away
        protected:
          type: boolean
          title: Protected
          description: By this receiver alone
      type: object
      required:
      - receiver
      - bursts
      - snr_db
      - packets_needed
      - protected
      title: Link
    Listed:
      properties:
        device_id:
          anyOf:
          - type: string
            maxLength: 128
            pattern: ^\.*[A-Za-z0-9_:-][A-Za-z0-9._:-]*$
          - type: 'null'
          title: Device Id
          description: By default the owner of one of the addresses, or else the first of them
        addresses:
          items:
            type: string
            maxLength: 32
          type: array
          maxItems: 64
          minItems: 1
          title: Addresses
        labels:
          additionalProperties:
            type: string
            maxLength: 1024
          propertyNames:
            maxLength: 128
            minLength: 1
          type: object
          maxProperties: 32
          title: Labels
          default: {}
      additionalProperties: false
      type: object
      required:
      - addresses
      title: Listed
    LookAlike:
      properties:
        device_id:
          type: string
          title: Device Id
        passes_as:
          type: string
          title: Passes As
        share:
          type: number
          title: Share
          description: Of the first device's bursts that tie, or pass when it is left out
      type: object
      required:
      - device_id
      - passes_as
      - share
      title: LookAlike
    Map:
      properties:
        protocol:
          type: string
          title: Protocol
        receiver:
          type: string
          title: Receiver
        setting:
          type: string
          title: Setting
        points:
          additionalProperties:
            prefixItems:
            - type: number
            - type: number
            type: array
            maxItems: 2
            minItems: 2
          type: object
          title: Points
          description: By device id
      type: object
      required:
      - protocol
      - receiver
      - setting
      - points
      title: Map
    Maps:
      properties:
        maps:
          items:
            $ref: '#/components/schemas/Map'
          type: array
          title: Maps
      type: object
      required:
      - maps
      title: Maps
    ModelSummary:
      properties:
        name:
          type: string
          title: Name
        protocol:
          type: string
          title: Protocol
        active:
          type: boolean
          title: Active
        provider:
          anyOf:
          - type: string
          - type: 'null'
          title: Provider
          description: '`cpu` or `cuda`, for a model that this worker is using'
        checksum:
          anyOf:
          - type: string
          - type: 'null'
          title: Checksum
        manifest:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
          title: Manifest
          description: Less its calibration and its list of classes
        error:
          anyOf:
          - type: string
          - type: 'null'
          title: Error
          description: Why the bundle cannot be opened
        advice:
          anyOf:
          - type: string
          - type: 'null'
          title: Advice
          description: 'For an active model: that a better starter is waiting'
      type: object
      required:
      - name
      - protocol
      - active
      title: ModelSummary
    Models:
      properties:
        models:
          items:
            $ref: '#/components/schemas/ModelSummary'
          type: array
          title: Models
      type: object
      required:
      - models
      title: Models
    Move:
      properties:
        address:
          type: string
          maxLength: 32
          title: Address
          description: The one that moves, such as a DevAddr
        to:
          anyOf:
          - type: string
            maxLength: 32
          - type: 'null'
          title: To
          description: A lasting address of the device that has it now, such as its DevEUI
      additionalProperties: false
      type: object
      required:
      - address
      - to
      title: Move
    Moved:
      properties:
        device_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Device Id
          description: Its owner now; null if no device has the lasting address
        taken_from:
          anyOf:
          - type: string
          - type: 'null'
          title: Taken From
      type: object
      required:
      - device_id
      - taken_from
      title: Moved
    NewKey:
      properties:
        name:
          type: string
          maxLength: 128
          pattern: ^\.*[A-Za-z0-9_:-][A-Za-z0-9._:-]*$
          title: Name
          description: Shown as the actor in events
        scopes:
          items:
            type: string
            enum:
            - identify
            - enroll
            - read
            - addresses
            - admin
          type: array
          maxItems: 5
          minItems: 1
          title: Scopes
          description: '`admin` includes the others'
        key_id:
          type: string
          title: Key Id
        created:
          type: string
          format: date-time
          title: Created
        revoked:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Revoked
        key:
          type: string
          title: Key
          description: The secret; it is never shown again
      additionalProperties: false
      type: object
      required:
      - name
      - scopes
      - key_id
      - created
      - revoked
      - key
      title: NewKey
    Parts:
      properties:
        hardware:
          type: number
          title: Hardware
        carrier_offset:
          type: number
          title: Carrier Offset
      type: object
      required:
      - hardware
      - carrier_offset
      title: Parts
      description: Of one score.
    Period:
      properties:
        state:
          type: string
          enum:
          - listening
          - enrolling
          - finished
          - cancelled
          title: State
        days:
          type: number
          title: Days
        started_at:
          type: string
          format: date-time
          title: Started At
        ends_by:
          type: string
          format: date-time
          title: Ends By
          description: A replayed archive ends it sooner
        ended_at:
          anyOf:
          - type: string
            format: date-time
          - type: 'null'
          title: Ended At
        progress:
          type: number
          title: Progress
          description: From 0 to 1
        heard:
          type: integer
          title: Heard
          description: How many of the devices have been
        devices:
          items:
            $ref: '#/components/schemas/Learner'
          type: array
          title: Devices
      type: object
      required:
      - state
      - days
      - started_at
      - ends_by
      - ended_at
      - progress
      - heard
      - devices
      title: Period
    Point:
      properties:
        id:
          type: integer
          title: Id
        time:
          type: string
          format: date-time
          title: Time
        sender:
          type: string
          enum:
          - owner
          - other
          title: Sender
          description: '`other` if it is one of the incident''s packets'
        score:
          anyOf:
          - type: number
          - type: 'null'
          title: Score
          description: Summed over the receivers; under 0, it is likelier a stranger's
        address:
          anyOf:
          - type: string
          - type: 'null'
          title: Address
        frame_counter:
          anyOf:
          - type: integer
          - type: 'null'
          title: Frame Counter
        heard:
          items:
            $ref: '#/components/schemas/Hearing'
          type: array
          title: Heard
      type: object
      required:
      - id
      - time
      - sender
      - score
      - address
      - frame_counter
      - heard
      title: Point
      description: One packet from the device's address.
    Promotion:
      properties:
        name:
          type: string
          maxLength: 64
          title: Name
          description: '`PROTOCOL/NUMBER`, or `PROTOCOL/starter` for the one that the package ships'
      additionalProperties: false
      type: object
      required:
      - name
      title: Promotion
    ProtocolSetting:
      properties:
        name:
          type: string
          title: Name
          description: As the calls that take samples spell it
        label:
          type: string
          title: Label
        choices:
          items:
            anyOf:
            - type: integer
            - type: string
          type: array
          title: Choices
        default:
          anyOf:
          - type: integer
          - type: string
          title: Default
        unit:
          type: string
          title: Unit
          description: '`Hz`, or empty'
      type: object
      required:
      - name
      - label
      - choices
      - default
      - unit
      title: ProtocolSetting
    ProtocolSummary:
      properties:
        name:
          type: string
          title: Name
          description: The value of the `protocol` setting
        label:
          type: string
          title: Label
        settings:
          items:
            $ref: '#/components/schemas/ProtocolSetting'
          type: array
          title: Settings
          description: Its own, beyond those that every protocol has
      type: object
      required:
      - name
      - label
      - settings
      title: ProtocolSummary
    Protocols:
      properties:
        protocols:
          items:
            $ref: '#/components/schemas/ProtocolSummary'
          type: array
          title: Protocols
      type: object
      required:
      - protocols
      title: Protocols
    RadioSettings:
      properties:
        protocol:
          type: string
          enum:
          - wifi
          - lora
          title: Protocol
          description: '`wifi` (802.11 legacy preamble, 20 MHz) or `lora`'
        sample_rate:
          type: number
          exclusiveMinimum: 0.0
          title: Sample Rate
          description: Hz; at or above the signal's bandwidth
        datatype:
          type: string
          enum:
          - cf32_le
          - cf32_be
          - cf64_le
          - cf64_be
          - ci32_le
          - ci32_be
          - ci16_le
          - ci16_be
          - ci8
          - cu32_le
          - cu32_be
          - cu16_le
          - cu16_be
          - cu8
          title: Datatype
          description: SigMF name of the sample format
          default: cf32_le
        center_frequency:
          anyOf:
          - type: number
            maximum: 100000000000.0
            minimum: 1000000.0
          - type: 'null'
          title: Center Frequency
          description: Hz; the receiver's tuning
        channel_frequency:
          anyOf:
          - type: number
            maximum: 100000000000.0
            minimum: 1000000.0
          - type: 'null'
          title: Channel Frequency
          description: Hz; where the signal is, if not at center_frequency
        spreading_factor:
          type: integer
          maximum: 12.0
          minimum: 7.0
          title: Spreading Factor
          description: LoRa
          default: 7
        bandwidth:
          $ref: '#/components/schemas/Bandwidth'
          description: LoRa, Hz
          default: 125000
        segment:
          type: string
          enum:
          - preamble
          - header
          title: Segment
          description: 'LoRa: the preamble, or the 8 explicit-header symbols'
          default: preamble
        packet_samples:
          anyOf:
          - type: integer
            maximum: 2147483648.0
            minimum: 128.0
          - type: 'null'
          title: Packet Samples
          description: The body is packets of this length, each with one burst
        receiver:
          type: string
          maxLength: 128
          pattern: ^\.*[A-Za-z0-9_:-][A-Za-z0-9._:-]*$
          title: Receiver
          description: The receiving radio
          default: default
      additionalProperties: false
      type: object
      required:
      - protocol
      - sample_rate
      title: RadioSettings
      description: Immutable and hashable, so work that depends on the settings alone can be cached.
    Receiver:
      properties:
        protocol:
          type: string
          enum:
          - wifi
          - lora
          title: Protocol
        receiver:
          type: string
          title: Receiver
        setting:
          type: string
          title: Setting
        enrolled:
          type: integer
          title: Enrolled
          description: Devices that were enrolled on it
        recognised:
          type: integer
          title: Recognised
          description: Those, and the devices that are carried over from other receivers
        calibrated:
          type: boolean
          title: Calibrated
          description: It recognises every device that any receiver has enrolled under this setting
        offset_ppm:
          anyOf:
          - type: number
          - type: 'null'
          title: Offset Ppm
          description: How far it has drifted, as tracked from reference devices
      type: object
      required:
      - protocol
      - receiver
      - setting
      - enrolled
      - recognised
      - calibrated
      - offset_ppm
      title: Receiver
      description: What one receiver can recognise under one radio setting.
    Receivers:
      properties:
        receivers:
          items:
            $ref: '#/components/schemas/Receiver'
          type: array
          title: Receivers
        sensors:
          items:
            $ref: '#/components/schemas/Sensor'
          type: array
          title: Sensors
      type: object
      required:
      - receivers
      - sensors
      title: Receivers
    Rollback:
      properties:
        protocol:
          type: string
          enum:
          - wifi
          - lora
          title: Protocol
      additionalProperties: false
      type: object
      required:
      - protocol
      title: Rollback
    Sender:
      properties:
        kind:
          type: string
          enum:
          - stranger
          - enrolled
          - refused_radio
          - near_miss
          - unclear
          title: Kind
          description: A radio that is not enrolled; another enrolled device; the device's revoked or replaced radio; perhaps
            the claimed device itself; or another radio, which may or may not be enrolled
        device_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Device Id
          description: Null for `stranger` and `unclear`
      type: object
      required:
      - kind
      title: Sender
    Sensor:
      properties:
        receiver:
          type: string
          title: Receiver
        state:
          type: string
          enum:
          - ok
          - silent
          - changed
          title: State
        incident_id:
          anyOf:
          - type: integer
          - type: 'null'
          title: Incident Id
          description: The unresolved incident behind that state
        bursts:
          type: integer
          title: Bursts
        last_heard:
          type: string
          format: date-time
          title: Last Heard
          description: By its own capture times
        last_received:
          type: string
          format: date-time
          title: Last Received
          description: By the service's clock
      type: object
      required:
      - receiver
      - state
      - incident_id
      - bursts
      - last_heard
      - last_received
      title: Sensor
      description: A receiver that has sent bursts for a verdict, whether or not anything is enrolled on it.
    Spectrogram:
      properties:
        first_sample:
          type: integer
          title: First Sample
        sample_count:
          type: integer
          title: Sample Count
        columns:
          type: integer
          title: Columns
        rows:
          type: integer
          title: Rows
        levels:
          type: string
          title: Levels
          description: 'Base64: rows from the highest frequency, each byte in half dB under the peak'
      type: object
      required:
      - first_sample
      - sample_count
      - columns
      - rows
      - levels
      title: Spectrogram
    Stranger:
      properties:
        id:
          type: integer
          title: Id
          description: That of its earliest stored burst; the id of any of them names it
        protocol:
          type: string
          title: Protocol
        receiver:
          type: string
          title: Receiver
        setting:
          type: string
          title: Setting
        bursts:
          type: integer
          title: Bursts
          description: That are stored
        first_seen:
          type: string
          format: date-time
          title: First Seen
        last_seen:
          type: string
          format: date-time
          title: Last Seen
        cfo_hz:
          type: number
          title: Cfo Hz
        snr_db:
          type: number
          title: Snr Db
        addresses:
          items:
            type: string
          type: array
          title: Addresses
          description: That its frames bore
        spoofs:
          items:
            type: string
          type: array
          title: Spoofs
          description: The devices that own any of those
        nearest:
          anyOf:
          - $ref: '#/components/schemas/Candidate'
          - type: 'null'
          description: The first candidate of its middling burst, by score
      type: object
      required:
      - id
      - protocol
      - receiver
      - setting
      - bursts
      - first_seen
      - last_seen
      - cfo_hz
      - snr_db
      - addresses
      - spoofs
      - nearest
      title: Stranger
    Strangers:
      properties:
        strangers:
          items:
            $ref: '#/components/schemas/Stranger'
          type: array
          title: Strangers
      type: object
      required:
      - strangers
      title: Strangers
    Survey:
      properties:
        protected:
          type: integer
          title: Protected
        false_alarms_per_day:
          type: number
          title: False Alarms Per Day
          description: '`spoofing` or `radio_changed` incidents, on the protected devices'
        basis:
          type: string
          enum:
          - design
          - traffic
          title: Basis
          description: The rate that the test is set for, or this fleet's own
        device_days:
          type: integer
          title: Device Days
          description: Of traffic behind that figure
        receivers:
          items:
            $ref: '#/components/schemas/Coverage'
          type: array
          title: Receivers
        devices:
          items:
            $ref: '#/components/schemas/Surveyed'
          type: array
          title: Devices
      type: object
      required:
      - protected
      - false_alarms_per_day
      - basis
      - device_days
      - receivers
      - devices
      title: Survey
    Surveyed:
      properties:
        device_id:
          type: string
          title: Device Id
        protocol:
          type: string
          title: Protocol
        protected:
          type: boolean
          title: Protected
          description: By all of its receivers together
        reason:
          anyOf:
          - type: string
          - type: 'null'
          title: Reason
          description: Why not
        packets_needed:
          anyOf:
          - type: integer
          - type: 'null'
          title: Packets Needed
        links:
          items:
            $ref: '#/components/schemas/Link'
          type: array
          title: Links
      type: object
      required:
      - device_id
      - protocol
      - protected
      - reason
      - packets_needed
      - links
      title: Surveyed
    TemplateSummary:
      properties:
        protocol:
          type: string
          enum:
          - wifi
          - lora
          title: Protocol
        receiver:
          type: string
          title: Receiver
        setting:
          type: string
          title: Setting
        bursts:
          type: integer
          title: Bursts
        frames:
          type: integer
          title: Frames
          description: How many of the bursts were measured as whole frames, beyond their preambles
        pending:
          type: boolean
          title: Pending
        pending_reason:
          anyOf:
          - type: string
          - type: 'null'
          title: Pending Reason
          description: Why no burst can be accepted against it yet
        cfo_hz:
          type: number
          title: Cfo Hz
        snr_db:
          type: number
          title: Snr Db
        days:
          type: integer
          title: Days
          description: On how many days its bursts were captured
      type: object
      required:
      - protocol
      - receiver
      - setting
      - bursts
      - frames
      - pending
      - pending_reason
      - cfo_hz
      - snr_db
      - days
      title: TemplateSummary
      description: What is known of a device under one receiver and radio setting.
    Triage:
      properties:
        state:
          anyOf:
          - type: string
            enum:
            - open
            - acknowledged
            - muted
            - resolved
          - type: 'null'
          title: State
          description: '`open` on a resolved incident undoes whatever that enrolled'
        resolution:
          anyOf:
          - type: string
            enum:
            - attack
            - genuine
            - replaced
            - dismissed
          - type: 'null'
          title: Resolution
          description: Resolves it. `genuine` adds its bursts to the device; `replaced` makes them its new radio
        note:
          anyOf:
          - type: string
            maxLength: 1024
            pattern: ^[^\x00]*$
          - type: 'null'
          title: Note
        force:
          type: boolean
          title: Force
          description: Enrol its bursts despite a conflict
          default: false
      additionalProperties: false
      type: object
      title: Triage
    Verdict:
      properties:
        decision:
          type: string
          enum:
          - accept
          - reject
          - inconclusive
          title: Decision
          description: Only `accept` authenticates
        device_id:
          anyOf:
          - type: string
          - type: 'null'
          title: Device Id
          description: Null unless accepted
        confidence:
          anyOf:
          - type: number
          - type: 'null'
          title: Confidence
          description: The probability that the claimed device, or else the first candidate, sent it
        reason:
          anyOf:
          - type: string
            enum:
            - unknown_transmitter
            - claim_mismatch
            - revoked
            - no_burst
            - low_snr
            - clipped
            - ambiguous
            - mixed_transmitters
            - not_comparable
            - unsupported_frame
            - damaged
          - type: 'null'
          title: Reason
          description: Null when accepted
        candidates:
          items:
            $ref: '#/components/schemas/Candidate'
          type: array
          title: Candidates
          description: Best first; scores are log-likelihood ratios
        evidence:
          $ref: '#/components/schemas/Parts'
          description: 'With candidates: the parts of the claimed device''s score, or the first''s'
        bursts:
          items:
            $ref: '#/components/schemas/BurstReport'
          type: array
          title: Bursts
          description: Every burst found, usable or not
        model:
          type: string
          title: Model
        captured_at:
          type: string
          title: Captured At
          description: Of its first burst, if the request or file gave a time
        channel_frequency:
          type: number
          title: Channel Frequency
          description: Hz, if the settings gave it
        spreading_factor:
          type: integer
          title: Spreading Factor
          description: LoRa
        frame_counter:
          anyOf:
          - type: integer
          - type: 'null'
          title: Frame Counter
          description: 'With `decode=true`: FCnt''s low 16 bits, or 802.11''s sequence number'
        classification:
          anyOf:
          - $ref: '#/components/schemas/Classification'
          - type: 'null'
          description: With `classify=true`; null with no usable burst
        claimed_address:
          anyOf:
          - type: string
          - type: 'null'
          title: Claimed Address
          description: 'With `decode=true`: the frame''s sender address, if it passed its check'
        claimed_device:
          anyOf:
          - type: string
          - type: 'null'
          title: Claimed Device
          description: 'With `decode=true`: that address''s owner, which the burst must match'
      type: object
      required:
      - decision
      - device_id
      - confidence
      - reason
      - candidates
      - bursts
      - model
      title: Verdict
    Verdicts:
      properties:
        verdicts:
          items:
            $ref: '#/components/schemas/Verdict'
          type: array
          title: Verdicts
      type: object
      required:
      - verdicts
      title: Verdicts
    ProblemDocument:
      description: An RFC 9457 problem document.
      properties:
        type:
          title: Type
          type: string
        title:
          title: Title
          type: string
        status:
          title: Status
          type: integer
        detail:
          description: The field and the cause, in words
          title: Detail
          type: string
        field:
          description: The setting, header or part of the request at fault
          title: Field
          type: string
        request_id:
          title: Request Id
          type: string
        kind:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: Which conflict refused an enrolment or an address
          title: Kind
        details:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
          default: null
          description: That conflict's groups or devices
          title: Details
      required:
      - type
      - title
      - status
      - detail
      - field
      - request_id
      title: ProblemDocument
      type: object
    StatedSettings:
      type: object
      properties:
        protocol:
          description: '`wifi` (802.11 legacy preamble, 20 MHz) or `lora`'
          enum:
          - wifi
          - lora
          title: Protocol
          type: string
        sample_rate:
          description: Hz; at or above the signal's bandwidth
          exclusiveMinimum: 0
          title: Sample Rate
          type: number
        datatype:
          default: cf32_le
          description: SigMF name of the sample format
          enum:
          - cf32_le
          - cf32_be
          - cf64_le
          - cf64_be
          - ci32_le
          - ci32_be
          - ci16_le
          - ci16_be
          - ci8
          - cu32_le
          - cu32_be
          - cu16_le
          - cu16_be
          - cu8
          title: Datatype
          type: string
        center_frequency:
          anyOf:
          - maximum: 100000000000.0
            minimum: 1000000.0
            type: number
          - type: 'null'
          default: null
          description: Hz; the receiver's tuning
          title: Center Frequency
        channel_frequency:
          anyOf:
          - maximum: 100000000000.0
            minimum: 1000000.0
            type: number
          - type: 'null'
          default: null
          description: Hz; where the signal is, if not at center_frequency
          title: Channel Frequency
        spreading_factor:
          default: 7
          description: LoRa
          maximum: 12
          minimum: 7
          title: Spreading Factor
          type: integer
        bandwidth:
          $ref: '#/components/schemas/Bandwidth'
          default: 125000
          description: LoRa, Hz
        segment:
          default: preamble
          description: 'LoRa: the preamble, or the 8 explicit-header symbols'
          enum:
          - preamble
          - header
          title: Segment
          type: string
        packet_samples:
          anyOf:
          - maximum: 2147483648
            minimum: 128
            type: integer
          - type: 'null'
          default: null
          description: The body is packets of this length, each with one burst
          title: Packet Samples
        receiver:
          default: default
          description: The receiving radio
          maxLength: 128
          pattern: ^\.*[A-Za-z0-9_:-][A-Za-z0-9._:-]*$
          title: Receiver
          type: string
  securitySchemes:
    key:
      type: http
      description: Each call lists the scope that its key needs
      scheme: bearer
