# The envelope of ../spec.yaml, for every coefficient within its tolerance and at every mass.
# The tolerances and the masses, the nominal one too, are examples. The speeds are those that the data covers at all of these masses.
envcert: 1
name: Mini-Nimbus speed polar, with tolerances
use:
  purpose: Speed-to-fly and final-glide advice for the pilot. An example, checked against computed data.
  severity: minor

inputs:
  v: {range: [74, 184], unit: km/h}
output: {name: vs, unit: m/s}
parameters:
  mass: {nominal: 350, range: [330, 420], unit: kg}
  gain: {tolerance: 2%}
  shift: {tolerance: 0.002}
  phase: {tolerance: 0.002}
  power: {tolerance: 0.002}

data: ../../../data/mini_nimbus_computed.csv
accuracy: {rmse: 0.02, max_error: 4%}

define:
  glide: {expr: v / vs, unit: 1}
points:
  v_brd: {argmin: vs}
  v_ld: {argmax: glide}
measures:
  poorest_glide: {min: glide(v_ld), within: 0.01}

clauses:
  - {id: interpolation, within_data: range}
  - {id: continuous, continuous: vs}
  - {id: one-minimum, count: {of: vs, minima: 1, maxima: 0}}
  - {id: sinks, holds: vs(v_brd) > 0}
  - {id: no-saddle, count: {of: vs, saddles: 0}}
  - {id: no-inflection, count: {of: vs, inflections: 0}}
  - {id: best-glide, holds: 25 < glide(v_ld) < 70}
  - {id: order, holds: v_ld > v_brd}
  - {id: dimensions, homogeneous: true}
