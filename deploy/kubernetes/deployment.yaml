apiVersion: apps/v1
kind: Deployment
metadata:
  name: rffi
spec:
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  template:
    metadata:
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8000"}
    spec:
      # Service links would set RFFI_PORT to a URL.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: rffi
          image: rffi
          # Named one by one, so that a Secret without a database cannot start replicas on SQLite files of their own.
          env:
            - name: RFFI_ADMIN_KEY
              valueFrom: {secretKeyRef: {name: rffi, key: RFFI_ADMIN_KEY}}
            - name: RFFI_DATABASE_URL
              valueFrom: {secretKeyRef: {name: rffi, key: RFFI_DATABASE_URL}}
          ports:
            - {name: http, containerPort: 8000}
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 2, failureThreshold: 150}
          livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: http}, periodSeconds: 2, timeoutSeconds: 5}
          lifecycle:
            # Keep serving until the Service has stopped sending requests here.
            preStop: {exec: {command: [sleep, "5"]}}
          resources:
            requests: {cpu: "1", memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: models, mountPath: /data/models}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: data, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        - {name: models, persistentVolumeClaim: {claimName: rffi-models}}
