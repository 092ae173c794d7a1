# The speed polar of the Mini-Nimbus sailplane: sink rate against airspeed.
# The envelope follows "Validation of a Machine Learning Model for Certification Using Symbolic Regression and a
# Behaviour Envelope". The data is computed, not measured: see data/README.md.
envcert: 1
name: Mini-Nimbus speed polar
use:
  purpose: Speed-to-fly and final-glide advice for the pilot. An example, checked against computed data.
  severity: minor

inputs:
  v: {range: [67.5, 190], unit: km/h}
output: {name: vs, unit: m/s}

data: ../../data/mini_nimbus_computed.csv
accuracy: {rmse: 0.02, max_error: 4%}

define:
  glide: {expr: v / vs, unit: 1}
points:
  v_brd: {argmin: vs}    # the speed of least sink
  v_ld: {argmax: glide}  # the speed of best glide

# The requirement IDs are examples.
clauses:
  - id: interpolation
    why: Outside the speeds that the data covers, nothing supports the model.
    within_data: range
  - id: continuous
    requirement: POL-1
    why: In steady flight above the stall, a small change of speed makes a small change of sink rate.
    continuous: vs
  - id: one-minimum
    requirement: POL-2
    why: Induced drag falls with speed and parasitic drag grows, so exactly one speed gives the least sink.
    count: {of: vs, minima: 1, maxima: 0}
  - id: sinks
    requirement: POL-3
    why: Without an engine, a sailplane loses height in still air even at its best.
    holds: vs(v_brd) > 0
  - id: no-saddle
    requirement: POL-2
    why: A level spot away from the minimum would mean that a change of speed there costs nothing.
    count: {of: vs, saddles: 0}
  - id: no-inflection
    requirement: [POL-1, POL-2]
    why: The speed to fly is read from a tangent to the polar, and a polar that bends both ways makes that advice jump.
    count: {of: vs, inflections: 0}
  - id: best-glide
    requirement: POL-3
    why: This sailplane glides better than the wooden K 8 (25), and worse than the open-class eta (70).
    holds: 25 < glide(v_ld) < 70
  - id: order
    why: The tangent from the origin touches the polar where sink already grows, so beyond the speed of least sink.
    holds: v_ld > v_brd
  - id: dimensions
    why: A physical law does not depend on the units in which it is written.
    homogeneous: true
