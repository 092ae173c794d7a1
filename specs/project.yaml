# The shipped examples that pass, as one project: envcert suite specs/project.yaml --out evidence/project
envcert: 1
project:
  title: Aerodynamic models
  document: AM-204
  revision: A
  applicant: Example Ltd
checks:
  - {name: "Sailplane polar, symbolic", spec: mini_nimbus/spec.yaml, model: mini_nimbus/symbolic.txt}
  - {name: "Sailplane polar, derived", spec: mini_nimbus/spec.yaml, model: mini_nimbus/derived.txt}
  - {name: "Sailplane polar, network", spec: mini_nimbus/spec.yaml, model: mini_nimbus/network.txt}
  - {name: Sailplane with tolerances, spec: mini_nimbus/tolerances/spec.yaml, model: mini_nimbus/tolerances/model.txt}
  - {name: F-16 pitching moment, spec: f16_pitch/restricted.yaml, model: f16_pitch/model.txt}
  - {name: A320 drag, spec: a320_drag/spec.yaml, model: a320_drag/model.txt}
  - {name: Wing surrogate, spec: wing_surrogate/spec.yaml, model: wing_surrogate/network.onnx}
