envcert: 1
name: several-inputs
output: y
inputs: {x: [0, 2], z: [-1, 1]}
where: x + z <= 2.5
clauses:
  - {id: bounded, holds: -2 < y < 8}
  - {id: rising, increasing: y, along: x}
  - {id: falling, decreasing: y, along: z}
  - {id: one-root, count: {of: y - 1, roots: 1}, along: x}
