apiVersion: batch/v1
kind: Job
metadata:
  name: peel
spec:
  parallelism: 3 # with no completions, this makes a work queue
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: worker
        image: busybox
        command:
        - sh
        - -c
        - |
          # Do items until there are none left. Success says that the queue is empty.
          while set -- todo/*; [ "$1" != 'todo/*' ]; do
            mv "$1" taken 2>/dev/null || continue
            echo "peeled $(cat "taken/${1#todo/}")"
          done
