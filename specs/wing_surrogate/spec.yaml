# A network with three outputs, against the lookup table that it replaces. The table is computed, not measured, and the
# aircraft is invented: make.py makes the table and the network again.
#   envcert check specs/wing_surrogate/spec.yaml specs/wing_surrogate/network.onnx
envcert: 1
name: Longitudinal coefficients
use:
  purpose: Replaces the table of a light aircraft's simulator. An example, on computed data.
  severity: minor

inputs:
  alpha: {range: [-4, 16], unit: deg}
  de: {range: [-20, 20], unit: deg}
outputs: [CL, CD, Cm]

references:
  tabled: ../../data/wing_computed.csv
data: {file: ../../data/wing_computed.csv, role: train}
accuracy:
  CL: {max_error: 0.005}
  CD: {max_error: 0.001}
  Cm: {max_error: 0.005}

# The requirement IDs are examples.
clauses:
  - id: lift-as-tabled
    requirement: SIM-1
    why: The simulator was accepted with the table, so the network must stay near it between the rows as well.
    holds: abs(CL - tabled.CL) <= 0.01
  - id: drag-as-tabled
    requirement: SIM-1
    why: As for the lift.
    holds: abs(CD - tabled.CD) <= 0.002
  - id: moment-as-tabled
    requirement: SIM-1
    why: As for the lift.
    holds: abs(Cm - tabled.Cm) <= 0.007
  - id: stable-in-pitch
    requirement: SIM-2
    why: A rising nose must meet a nose-down moment.
    decreasing: Cm
    along: alpha
    strict: true
  - id: elevator-power
    requirement: [SIM-1, SIM-3]
    why: A controller that was tuned on the table needs much the same moment from each degree of elevator.
    holds: 1.25*d(tabled.Cm, de) < d(Cm, de) < 0.75*d(tabled.Cm, de)
  - id: plausible-glide
    why: Lift and drag may each be near the table, and their ratio still be beyond this kind of aircraft.
    holds: CL < 15*CD
  - id: trims-in-cruise
    requirement: SIM-3
    why: Wherever the moments nearly balance at cruise lift, half of the elevator's travel must be left.
    holds: abs(de) < 10
    where: [abs(Cm) < 0.05, 0.3 < CL < 0.8]
  - id: as-close-as-at-the-rows
    why: Shows what the data cannot. The table is straight between its rows, and the network is not.
    holds: abs(CL - tabled.CL) <= 0.003
    level: advisory
