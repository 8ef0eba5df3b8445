apiVersion: batch/v1
kind: Job
metadata:
  name: peel
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: worker
        image: busybox
        command: [sh, -c, 'echo "peeled $ITEM"']
