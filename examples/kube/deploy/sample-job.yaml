apiVersion: batch/v1
kind: Job
metadata:
  name: thumbnails
  annotations:
    jobplan/extensions: '{"runTimeoutSeconds": 600, "backoff": {"baseSeconds": 2}}'
spec:
  managedBy: github.com/jobplan/jobplan
  parallelism: 3
  completions: 10
  template:
    spec:
      restartPolicy: Never
      containers:
      - {name: main, image: busybox, command: [echo, done]}
