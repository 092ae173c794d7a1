envcert: 1
name: undecided
output: y
inputs: {x: [0, 2]}
clauses: [{holds: y > 0.999}]
