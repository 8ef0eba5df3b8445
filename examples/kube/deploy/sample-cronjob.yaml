apiVersion: jobplan.example.com/v1
kind: CronJob
metadata:
  name: report
spec:
  schedule: "30 2 * * *"
  timeZone: America/New_York
  extensions: {jitterSeconds: 600, pauseAfterFailures: 3}
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
          - {name: main, image: busybox, command: [echo, done], resources: {requests: {cpu: 0.5}}}
