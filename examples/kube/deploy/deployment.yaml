apiVersion: apps/v1
kind: Deployment
metadata: {name: controller, namespace: jobplan}
spec:
  replicas: 2 # one leads, and one stands by
  selector:
    matchLabels: {app.kubernetes.io/name: jobplan}
  template:
    metadata:
      labels: {app.kubernetes.io/name: jobplan}
    spec:
      serviceAccountName: controller
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: controller
        # Build this from the Dockerfile here. It is not published, so it is never pulled:
        # load it onto the nodes, or name your own registry and drop the pull policy.
        image: jobplan-controller:v0.2.0
        imagePullPolicy: Never
        args: ["-metrics-address=:8080", "-health-address=:8081"]
        ports:
        - {name: metrics, containerPort: 8080}
        - {name: health, containerPort: 8081}
        livenessProbe:
          httpGet: {path: /healthz, port: health}
        readinessProbe:
          httpGet: {path: /readyz, port: health}
        resources:
          requests: {cpu: 100m, memory: 128Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
