# A base: an overlay sets the image, and the Secret `rffi` holds RFFI_ADMIN_KEY and RFFI_DATABASE_URL.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [deployment.yaml, service.yaml, models.yaml, scaling.yaml]
labels:
  - pairs: {app.kubernetes.io/name: rffi}
    includeSelectors: true
