groups:
  - name: rffi
    rules:
      - alert: RffiDown
        expr: up{job="rffi"} == 0 or absent(up{job="rffi"})
        for: 1m
        labels: {severity: critical}
        annotations: {summary: A replica does not answer.}

      - alert: RffiGalleryStale
        expr: rffi_gallery_age_seconds > 5
        for: 1m
        labels: {severity: critical}
        annotations: {summary: A replica cannot reach its database and refuses every request.}

      - alert: RffiDatabaseUnwritable
        expr: rffi_database_unwritable == 1
        for: 1m
        labels: {severity: critical}
        annotations: {summary: A replica cannot write to its database and gives no verdicts. Check the disk.}

      - alert: RffiErrors
        expr: sum(increase(rffi_request_seconds_count{status=~"5..", endpoint!="/readyz"}[5m])) > 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: Requests are failing. Check the database and the disk.}

      - alert: RffiOverloaded
        expr: sum(rate(rffi_request_seconds_count{status="429"}[5m])) / sum(rate(rffi_request_seconds_count[5m])) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations: {summary: Over 1% of requests are refused for load. Add workers or replicas.}

      - alert: RffiSlow
        expr: >
          histogram_quantile(0.99, sum by (le) (rate(rffi_request_seconds_bucket{endpoint=~"/identify|/verify"}[5m]))) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations: {summary: Over 1% of verdicts take more than 250 ms.}

      - alert: RffiModelNotLoaded
        expr: rffi_model_behind == 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: A replica cannot load the active model and serves the previous one.}

      - alert: RffiVerdictsDropped
        expr: sum(increase(rffi_verdicts_dropped_total[5m])) > 0
        labels: {severity: warning}
        annotations: {summary: Verdicts are missing from the event log.}

      - alert: RffiBurstsUnwatched
        expr: sum(increase(rffi_bursts_unwatched_total[5m])) > 0
        labels: {severity: warning}
        annotations: {summary: "Bursts are left out of the tests for incidents. Add workers, or check the log."}

      - alert: RffiWebhooksWaiting
        expr: max(rffi_webhooks_waiting) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: The webhook's endpoint is not taking its messages.}

      # Single verdicts raise nothing, since a genuine device is refused now and then. Every replica reports the same
      # incidents, hence `max`. Acknowledging or muting an incident ends its alert.
      - alert: RffiAddressSpoofed
        expr: max(rffi_incidents{kind="spoofing", state="open"}) > 0
        labels: {severity: critical}
        annotations: {summary: "A second radio is using a device's address. Run: rffi incidents"}

      - alert: RffiRadioChanged
        expr: max(rffi_incidents{kind="radio_changed", state="open"}) > 0
        labels: {severity: critical}
        annotations: {summary: "Another radio has taken a device's place. Run: rffi incidents"}

      - alert: RffiRevokedDeviceSeen
        expr: max(rffi_incidents{kind="revoked_active", state="open"}) > 0
        labels: {severity: warning}
        annotations: {summary: A revoked or replaced radio is transmitting.}

      - alert: RffiFramesUnjudged
        expr: max(rffi_incidents{kind="frames_unjudged", state="open"}) > 0
        labels: {severity: warning}
        annotations: {summary: "A device's frames cannot be judged, so a spoofer would not be noticed."}

      - alert: RffiReceiverTrouble
        expr: max by (kind) (rffi_incidents{kind=~"receiver_silent|receiver_changed", state="open"}) > 0
        labels: {severity: warning}
        annotations: {summary: "A receiver has gone silent, or hears every device differently."}

      - alert: RffiDeviceSilent
        expr: max(rffi_incidents{kind="device_silent", state="open"}) > 0
        labels: {severity: info}
        annotations: {summary: A device has stopped sending.}
