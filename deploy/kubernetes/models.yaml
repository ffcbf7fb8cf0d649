apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: rffi-models
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 5Gi}
