rule_files: [alerts.yml]

tests:
  - name: a healthy service raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="rffi"}', values: 1x30}
      - {series: rffi_gallery_age_seconds, values: 0.2x30}
      - {series: rffi_database_unwritable, values: 0x30}
      - {series: rffi_model_behind, values: 0x10 1 0x20}
      - {series: rffi_verdicts_dropped_total, values: 0x30}
      - {series: 'rffi_request_seconds_count{endpoint="/verify", status="200"}', values: 0+1000x30}
      - {series: 'rffi_request_seconds_count{endpoint="/verify", status="429"}', values: 0+1x30}
      - {series: 'rffi_request_seconds_bucket{endpoint="/verify", le="0.25"}', values: 0+1000x30}
      - {series: 'rffi_request_seconds_bucket{endpoint="/verify", le="+Inf"}', values: 0+1001x30}
      - {series: 'rffi_verdicts_total{protocol="lora", reason="none"}', values: 0+980x30}
      - {series: 'rffi_verdicts_total{protocol="lora", reason="claim_mismatch"}', values: 0+20x30}
      - {series: 'rffi_address_claims_total{protocol="lora", outcome="mismatch"}', values: 0+1x30}
      - {series: 'rffi_incidents{kind="spoofing", state="open"}', values: 0x30}
      - {series: 'rffi_incidents{kind="spoofing", state="muted"}', values: 1x30}
      - {series: 'rffi_incidents{kind="radio_changed", state="acknowledged"}', values: 1x30}
      - {series: rffi_webhooks_waiting, values: 0x10 1 1 0x18}
      - {series: rffi_bursts_unwatched_total, values: 0x30}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[30m])', eval_time: 30m, exp_samples: []}

  - name: each fault raises its alert
    interval: 1m
    input_series:
      - {series: 'up{job="rffi"}', values: 0x30}
      - {series: rffi_gallery_age_seconds, values: 0+60x30}
      - {series: rffi_database_unwritable, values: 1x30}
      - {series: rffi_model_behind, values: 1x30}
      - {series: rffi_verdicts_dropped_total, values: 0+5x30}
      - {series: 'rffi_request_seconds_count{endpoint="/verify", status="200"}', values: 0+1000x30}
      - {series: 'rffi_request_seconds_count{endpoint="/verify", status="429"}', values: 0+100x30}
      - {series: 'rffi_request_seconds_count{endpoint="/enroll", status="503"}', values: 0+1x30}
      - {series: 'rffi_request_seconds_bucket{endpoint="/verify", le="0.25"}', values: 0+1000x30}
      - {series: 'rffi_request_seconds_bucket{endpoint="/verify", le="1.0"}', values: 0+1100x30}
      - {series: 'rffi_request_seconds_bucket{endpoint="/verify", le="+Inf"}', values: 0+1100x30}
      - {series: rffi_bursts_unwatched_total, values: 0+5x30}
      - {series: rffi_webhooks_waiting, values: 2x30}
      - {series: 'rffi_incidents{kind="spoofing", state="open"}', values: 0x28 1x2}
      - {series: 'rffi_incidents{kind="radio_changed", state="open"}', values: 0x28 1x2}
      - {series: 'rffi_incidents{kind="revoked_active", state="open"}', values: 0x28 1x2}
      - {series: 'rffi_incidents{kind="frames_unjudged", state="open"}', values: 0x28 1x2}
      - {series: 'rffi_incidents{kind="device_silent", state="open"}', values: 0x28 1x2}
      - {series: 'rffi_incidents{kind="receiver_silent", state="open"}', values: 0x28 1x2}
      - {series: 'rffi_incidents{kind="receiver_changed", state="open"}', values: 0x28 1x2}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="RffiDown"}', value: 1}
          - {labels: '{alertname="RffiGalleryStale"}', value: 1}
          - {labels: '{alertname="RffiDatabaseUnwritable"}', value: 1}
          - {labels: '{alertname="RffiErrors"}', value: 1}
          - {labels: '{alertname="RffiOverloaded"}', value: 1}
          - {labels: '{alertname="RffiSlow"}', value: 1}
          - {labels: '{alertname="RffiModelNotLoaded"}', value: 1}
          - {labels: '{alertname="RffiVerdictsDropped"}', value: 1}
          - {labels: '{alertname="RffiBurstsUnwatched"}', value: 1}
          - {labels: '{alertname="RffiWebhooksWaiting"}', value: 1}
          - {labels: '{alertname="RffiRadioChanged"}', value: 1}
          - {labels: '{alertname="RffiFramesUnjudged"}', value: 1}
          - {labels: '{alertname="RffiReceiverTrouble"}', value: 2}
          - {labels: '{alertname="RffiDeviceSilent"}', value: 1}
          - {labels: '{alertname="RffiAddressSpoofed"}', value: 1}
          - {labels: '{alertname="RffiRevokedDeviceSeen"}', value: 1}
