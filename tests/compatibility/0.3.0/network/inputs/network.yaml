envcert: 1
name: network
output: y
inputs: {x: [-1, 1], z: [-1, 1]}
clauses: [{holds: y < 3}, {holds: y > 0}]
