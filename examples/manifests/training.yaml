# A download, then two workers, then a launcher that decides the set. The launcher fails once, so
# all but the download start again. It takes about four seconds:
#
#   jobrun run --executor process training.yaml
#   jobrun run --pods download=1m --pods workers=24h --pods launcher=5m:1,40m training.yaml
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: train
  annotations:
    jobplan/extensions: '{"backoff": {"baseSeconds": 1}, "roles": {"download": {"keepSuccess": true}}}'
spec:
  successPolicy: {operator: All, targetReplicatedJobs: [launcher]}
  failurePolicy: {maxRestarts: 3}
  replicatedJobs:
    - name: download
      template:
        spec:
          template:
            spec:
              containers:
                - {name: download, image: busybox, command: [sh, -c, "sleep 1; echo the data is here"]}
    - name: workers
      replicas: 2
      dependsOn: [{name: download, status: Complete}]
      template:
        spec:
          template:
            spec:
              containers:
                - name: worker
                  image: busybox
                  env:
                    - name: RANK
                      valueFrom:
                        fieldRef:
                          fieldPath: metadata.annotations['jobset.sigs.k8s.io/job-index']
                  command: [sh, -c, "echo worker $RANK is listening; exec sleep 600"]
    - name: launcher
      dependsOn: [{name: workers, status: Ready}]
      template:
        spec:
          backoffLimit: 0
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: launcher
                  image: busybox
                  env:
                    - name: RESTARTS
                      valueFrom:
                        fieldRef:
                          fieldPath: metadata.labels['jobset.sigs.k8s.io/restart-attempt']
                  command: [sh, -c, "sleep 1; test $RESTARTS -gt 0 && echo the model is trained"]
