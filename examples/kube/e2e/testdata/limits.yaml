# Makes a Pod invalid that asks for more than one CPU and sets no limit.
apiVersion: v1
kind: LimitRange
metadata: {name: small}
spec:
  limits:
  - {type: Container, default: {cpu: 1}}
