envcert: 1
name: doubtful
inputs:
  fuel: {range: [0, 20], unit: gal}
  pressure: {range: [900, 1050], unit: mb}
output: {name: torque, unit: Nm}
data: rows.csv
accuracy: {rmse: 0.1}
clauses:
  - {id: floor, holds: torque > 1}
  - id: tank
    holds: torque < 5
    where: fuel < 40 [L]
