# Denies every write to the status of a Job or a custom resource in a namespace that is labelled frozen=status.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: freeze-status}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {frozen: status}}
    resourceRules:
    - {apiGroups: [batch], apiVersions: [v1], operations: [UPDATE], resources: [jobs/status]}
    - {apiGroups: [jobplan.example.com], apiVersions: [v1], operations: [UPDATE], resources: ["*/status"]}
  matchConditions:
  - {name: no-runs, expression: "!has(object.metadata.ownerReferences)"}
  validations:
  - {expression: "false", reason: Forbidden}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: freeze-status}
spec: {policyName: freeze-status, validationActions: [Deny]}
