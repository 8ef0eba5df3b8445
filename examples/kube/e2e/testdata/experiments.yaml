# An owner of several Jobs, for the tests alone.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: experiments.jobplan.example.com}
spec:
  group: jobplan.example.com
  names: {kind: Experiment, plural: experiments}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
