apiVersion: jobplan.example.com/v1
kind: TrainingRun
metadata: {name: mnist}
spec:
  workers: 3
  workerCommand: [sleep, "3600"]
  launcherCommand: [echo, done]
  failurePolicy: {maxRestarts: 2}
---
# Through this, the first worker is mnist-workers-0-0.mnist.
apiVersion: v1
kind: Service
metadata: {name: mnist}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {jobset.sigs.k8s.io/jobset-name: mnist}
