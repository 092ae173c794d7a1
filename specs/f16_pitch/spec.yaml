# The F-16's pitching moment over the whole range that its polynomial model is stated for. This check fails: with
# the nose high and the elevator far down, the model's elevator works backwards. restricted.yaml cuts that corner off.
envcert: 1
name: F-16 pitching moment
use:
  purpose: The plant model for the design of a pitch controller. An example, with no data.
  severity: hazardous
  assurance: DAL B

inputs:
  alpha: {range: [-10*pi/180, 45*pi/180], unit: rad}
  de: {range: [-25*pi/180, 25*pi/180], unit: rad}
output: {name: Cm, unit: 1}

# The requirement IDs are examples.
clauses:
  - id: elevator-sense
    requirement: FCS-1
    why: More down elevator must pitch the nose down. Where the sense reverses, a controller's feedback turns positive.
    holds: d(Cm, de) < 0
  - id: elevator-sense-low-alpha
    requirement: FCS-1
    why: Most flying is done below 15 degrees of angle of attack, so the sense matters there most of all.
    decreasing: Cm
    along: de
    strict: true
    over: {alpha: [-10*pi/180, 15*pi/180]}
  - id: bounded
    why: A polynomial tends to run away in the corners of its range, and would then overstate the control power.
    holds: -0.25 < Cm < 0.25
