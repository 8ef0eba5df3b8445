# The accounts of the Task, CronTask and TrainingRun operators, in the namespace of rbac.yaml.
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: task-operator, namespace: jobplan}}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata: {name: jobplan-task-operator}
  rules:
  # Only ttlSecondsAfterFinished needs delete.
  - {apiGroups: [jobplan.example.com], resources: [tasks], verbs: [get, list, watch, delete]}
  - {apiGroups: [jobplan.example.com], resources: [tasks/status, tasks/finalizers], verbs: [update]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [namespaces], verbs: [get]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata: {name: jobplan-task-operator}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: jobplan-task-operator}
  subjects: [{kind: ServiceAccount, name: task-operator, namespace: jobplan}]

- {apiVersion: v1, kind: ServiceAccount, metadata: {name: crontask-operator, namespace: jobplan}}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata: {name: jobplan-crontask-operator}
  rules:
  - {apiGroups: [jobplan.example.com], resources: [crontasks], verbs: [get, list, watch]}
  - {apiGroups: [jobplan.example.com], resources: [crontasks/status, crontasks/finalizers], verbs: [update]}
  - {apiGroups: [jobplan.example.com], resources: [tasks], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [namespaces], verbs: [get]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata: {name: jobplan-crontask-operator}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: jobplan-crontask-operator}
  subjects: [{kind: ServiceAccount, name: crontask-operator, namespace: jobplan}]

- {apiVersion: v1, kind: ServiceAccount, metadata: {name: trainingrun-operator, namespace: jobplan}}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata: {name: jobplan-trainingrun-operator}
  rules:
  - {apiGroups: [jobplan.example.com], resources: [trainingruns], verbs: [get, list, watch, delete]}
  - {apiGroups: [jobplan.example.com], resources: [trainingruns/status, trainingruns/finalizers], verbs: [update]}
  - {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [namespaces], verbs: [get]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata: {name: jobplan-trainingrun-operator}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: jobplan-trainingrun-operator}
  subjects: [{kind: ServiceAccount, name: trainingrun-operator, namespace: jobplan}]

- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata: {name: leases, namespace: jobplan}
  rules: [{apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata: {name: leases, namespace: jobplan}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: leases}
  subjects:
  - {kind: ServiceAccount, name: task-operator, namespace: jobplan}
  - {kind: ServiceAccount, name: crontask-operator, namespace: jobplan}
  - {kind: ServiceAccount, name: trainingrun-operator, namespace: jobplan}
