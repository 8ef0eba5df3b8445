# 02:30 does not exist in Berlin on 31 March 2030. See that night's run start at 03:00:
#
#   jobrun run --start 2030-03-29T12:00:00Z --for 72h --pods 20m:0 nightly.yaml
apiVersion: batch/v1
kind: CronJob
metadata:
  name: nightly
  annotations:
    # Make up for a week of missed nights, one after another, and stop if three fail in a row.
    jobplan/extensions: |
      {"catchUp": 7, "queue": true, "pauseAfterFailures": 3}
spec:
  schedule: "30 2 * * *"
  timeZone: Europe/Berlin
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      activeDeadlineSeconds: 7200
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: report
              image: busybox
              command: [sh, -c, 'echo "report of $(date)"']
