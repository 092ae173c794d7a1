# The envelope of spec.yaml on a domain without the corner where the model's elevator reverses. This check passes.
envcert: 1
name: F-16 pitching moment, restricted
use:
  purpose: The plant model for a pitch controller that keeps alpha + de below 0.7 rad. An example, with no data.
  severity: hazardous
  assurance: DAL B

inputs:
  alpha: {range: [-10*pi/180, 45*pi/180], unit: rad}
  de: {range: [-25*pi/180, 25*pi/180], unit: rad}
where: alpha + de <= 0.7
output: {name: Cm, unit: 1}

# The requirement IDs are examples.
clauses:
  - id: elevator-sense
    requirement: FCS-2
    why: More down elevator must pitch the nose down. Where the sense reverses, a controller's feedback turns positive.
    holds: d(Cm, de) < 0
  - id: bounded
    why: A polynomial tends to run away in the corners of its range, and would then overstate the control power.
    holds: -0.25 < Cm < 0.25
