envcert: 1
name: refuted
output: y
inputs: {x: [0, 2]}
data: rows.csv
accuracy: {rmse: 0.001}
clauses:
  - {id: ceiling, holds: y < 1.75}
  - {id: rising, increasing: y}
  - {id: bent, concave: y}
  - {id: smooth, continuous: y}
  - {id: pole, holds: abs(1 / (x - 1)) > 0.5}
