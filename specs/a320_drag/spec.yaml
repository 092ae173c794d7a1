# The drag of an A320 against airspeed and mass, from the empty mass up to 78 t. This check passes, and
# its advisory clause is refuted: a light aircraft's speed of least drag is below 100 m/s.
envcert: 1
name: A320 drag
use:
  purpose: Thrust and fuel prediction in a trajectory planner. An example, with no data.
  severity: minor

inputs:
  v: {range: [80, 180], unit: m/s}
  m: {range: [42.6, 78], unit: t}
output: {name: D, unit: kN}

define:
  lift_to_drag: {expr: "m * 9.80665 [m/s^2] / D", unit: 1}

clauses:
  - id: dimensions
    why: The planner mixes tonnes, kilonewtons and metres, so a slip of units must show.
    homogeneous: true
  - id: drag-floor
    why: A planner steers toward any spot where drag is too low, and would then load too little fuel.
    holds: D > 22
  - id: efficiency
    why: An airliner of this class has a lift-to-drag ratio below 20.
    holds: lift_to_drag < 20
  - id: heavier-costs-more
    why: More weight needs more lift, and more lift induces more drag.
    increasing: D
    along: m
    strict: true
  - id: one-best-speed
    why: Induced drag falls with speed and parasitic drag grows, so each mass has one speed of least drag.
    count: {of: D, minima: 1, maxima: 0}
    along: v
  - id: convex
    why: The planner's optimiser finds the best speed only if drag is convex in it.
    convex: D
    along: v
  - id: best-speed-above-100
    why: A planner that searches only above 100 m/s would need the speed of least drag to lie there for every mass.
    level: advisory
    count: {of: D, minima: 1}
    along: v
    over: {v: [100, 180]}
