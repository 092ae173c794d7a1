- name: constrained-minimum
  model: (x - 2)^2 + (y - 1)^2 + x*y/3
  inputs: {x: [-2, 2], y: [-2, 2]}
  where: x^2 + y^2 <= 1
  points: {p: {argmin: f}}
  proved: [{holds: p.x > 0.8}]
- name: linear-constrained-minimum
  model: exp(-x) + y^2 + x*y
  inputs: {x: [0, 2], y: [-2, 2]}
  where: x + y <= 0.2
  points: {p: {argmin: f}}
  proved: [{holds: f(p) < 1}]
- name: vertex-minimum
  model: abs(x + 2*y - 0.71) + abs(3*x - y - 0.13) + 0.1*x
  inputs: {x: [-1, 1], y: [-1, 1]}
  points: {p: {argmin: f}}
  proved: [{holds: p.x > 0}, {count: {of: f, minima: 1, maxima: 0}}]
- name: cone
  model: sqrt((x - 0.3)^2 + y^2)
  inputs: {x: [-1, 1], y: [-1, 1]}
  points: {p: {argmin: f}}
  proved: [{holds: p.x == 0.3}, {count: {of: f, minima: 1, saddles: 0}}, {convex: f, along: x}]
- name: motzkin
  model: x^4*y^2 + x^2*y^4 - 3*x^2*y^2 + 1
  inputs: {x: [-2, 2], y: [-2, 2]}
  proved: [{holds: f >= 0}]
- name: rosenbrock
  model: 100*(y - x^2)^2 + (1 - x)^2
  inputs: {x: [-2, 2], y: [-1, 3]}
  points: {p: {argmin: f}}
  proved: [{holds: f >= 0}, {holds: p.x == 1}, {count: {of: f, minima: 1, saddles: 0}}]
- name: sum-of-sines
  model: sin(x) + sin(y) - sin(x + y)
  inputs: {x: [0, pi], y: [0, pi]}
  proved: [{holds: f >= 0}, {holds: f <= 3*sqrt(3)/2}]
- name: soft-maximum
  model: log(exp(x) + exp(y))
  inputs: {x: [-30, 30], y: [-30, 30]}
  proved: [{holds: "f > max(x, y)"}, {holds: "f <= max(x, y) + log(2)"}, {convex: f, along: x}, {holds: "0 < d(f, x) < 1"}]
- name: tangent-below-exp
  model: exp(x) - exp(y)*(1 + x - y)
  inputs: {x: [-1, 1], y: [-1, 1]}
  proved: [{holds: f >= 0}]
- name: atan2-cut
  model: atan2(y, x)
  inputs: {x: [-1, 1], y: [0.0, 1]}
  where: x^2 + y^2 >= 0.01
  proved: [{holds: 0 <= f <= pi}, {continuous: f}, {decreasing: f, along: x}]
- name: geometric-mean
  model: sqrt(x*y)
  inputs: {x: [0.5, 1], y: [0, 1]}
  proved: [{holds: "d(f, x) >= 0"}, {holds: f <= (x + y)/2}]
  refuted: [{holds: "d(f, y) >= 0"}]
- name: mixed-derivatives
  model: abs(x) + y*x
  inputs: {x: [-1, 1], y: [0, 1]}
  proved: [{holds: "d(f, y) <= 1"}, {holds: "d(f, y, y) == 0"}, {holds: "d(f, y, x) == 1"}]
- name: staircase-in-two-inputs
  model: floor(x + y) + x/2
  inputs: {x: [0, 3], y: [0, 2]}
  proved: [{increasing: f, along: x, strict: true}, {increasing: f, along: y}, {holds: f <= 1.5*x + y}]
  refuted: [{continuous: f}, {holds: f < 1.5*x + y}]
- name: monkey-saddle
  model: x^3 - 3*x*y^2
  inputs: {x: [-1, 1.3], y: [-1, 1.2]}
  proved: [{count: {of: f, saddles: 1, minima: 0}}]
- name: quartic-bowl
  model: x^4 + y^4 + x^2*y^2 - x^3*y/2
  inputs: {x: [-1, 1.3], y: [-1, 1.2]}
  points: {p: {argmin: f}}
  proved: [{holds: f >= 0}, {count: {of: f, minima: 1}}, {holds: p.x == 0}]
- name: cos-contact
  model: 2 - cos(x) - cos(y) - (x^2 + y^2)/3
  inputs: {x: [-1, 1.3], y: [-1, 1.2]}
  proved: [{holds: f >= 0}]
- name: tanh-sat
  model: tanh(40*x) + tanh(30*y)
  inputs: {x: [-1, 1], y: [-1, 1]}
  proved: [{holds: -2 < f < 2}, {increasing: f, along: x, strict: true}, {holds: "d(f, y) > 0"}]
- name: x-to-x
  model: where(x > 0, x^x, 1)
  inputs: {x: [0, 2]}
  points: {p: {argmin: f}}
  proved: [{continuous: f}, {convex: f}, {holds: p == exp(-1)}]
- name: damped-oscillation-at-zero
  model: where(x == 0, 0, x^2*sin(1/x))
  inputs: {x: [-1, 1]}
  proved: [{continuous: f}, {holds: abs(f) <= 2*x^2, over: {x: [0.01, 1]}}]
  refuted: [{increasing: f}]
- name: flat-exp
  model: where(x > 0, exp(-1/x), 0)
  inputs: {x: [-1, 1]}
  proved: [{continuous: f}, {increasing: f}, {count: {of: f, inflections: 1}}, {holds: "d(f, x) >= 0"}]
- name: narrow-dip-beside-a-step
  model: 1 + 0.02*x^2 - 0.9*exp(-((x - 3.14159)/0.0003)^2) + (x > 8)
  inputs: {x: [0, 10]}
  refuted: [{increasing: f, over: {x: [0, 5]}}]
- name: steep-logistic
  model: softplus(x - 0.005*y*(2/(1 + exp(-2000*(x - 1.18379))) - 1))
  inputs: {x: [0, 4], y: [1, 2]}
  proved: [{holds: f > 0.69}, {holds: "d(f, x) < 1.001"}]
  refuted: [{increasing: f, along: x}]
- name: cusp-at-a-transcendental-place
  model: tanh(cbrt((2 + 2*tan((x-2)/2.6) - 1.5)^2)/5)
  inputs: {x: [0, 4]}
  proved: [{count: {of: f, minima: 1}}, {count: {of: f - 0.249, roots: 2}}]
- name: pole-at-a-tangency
  model: "1/(exp(x) - 1 - x)"
  inputs: {x: [-1, 2]}
  defined: refuted
  refuted: [{holds: f > 0}]
- name: expanded-square-pole
  model: "1/(x^2 - 2*x*cos(x) + cos(x)^2)"
  inputs: {x: [0, 2]}
  defined: refuted
  refuted: [{holds: f > 0}]
- name: fifth-order-contact
  model: "tan(x) - sin(x) - x^3/2"
  inputs: {x: [0, 1.5]}
  proved: [{holds: f >= 0}, {increasing: f, strict: true}, {convex: f}]
- name: log-ratio-near-zero
  model: "log1p(x)/x"
  inputs: {x: [1e-300, 1]}
  proved: [{holds: 0 < f < 1}, {decreasing: f, strict: true}]
- name: series-patched-sinc
  model: "where(abs(x) < 1e-4, 1 - x^2/6, sin(x)/x)"
  inputs: {x: [-4, 4]}
  proved: [{holds: f <= 1}, {jumps: {of: f, at: [-1e-4, 1e-4]}}]
  refuted: [{continuous: f}]
- name: saturated-erf
  model: "erf(x)"
  inputs: {x: [-30, 30]}
  proved: [{holds: -1 < f < 1}, {increasing: f, strict: true}, {count: {of: f, inflections: 1}}, {holds: abs(f) >= abs(tanh(x))}]
- name: swish
  model: "x*sigmoid(x)"
  inputs: {x: [-1000, 1000]}
  proved: [{count: {of: f, minima: 1, inflections: 2, roots: 1}}, {holds: f > -0.279}, {holds: f <= relu(x)}]
- name: sawtooth
  model: "x - floor(x)"
  inputs: {x: [0, 5]}
  proved: [{holds: 0 <= f < 1}, {jumps: {of: f, at: [1, 2, 3, 4, 5], size: [-1, -1]}}, {count: {of: f, roots: 6}}]
- name: perturbed-wilkinson
  model: "(x-1)*(x-2)*(x-3)*(x-4)*(x-5)*(x-6)*(x-7)*(x-8)*(x-9)*(x-10)*(x-11)*(x-12) - 2^-23*x^11"
  inputs: {x: [0, 13]}
  proved: [{count: {of: f, roots: 12, extrema: 11, inflections: 10}}]
- name: upper-envelope
  model: "max(sin(x), cos(x))"
  inputs: {x: [0, 7]}
  proved: [{holds: f >= -sqrt(2)/2}, {count: {of: f, minima: 2, maxima: 2}}]
  refuted: [{holds: f > -sqrt(2)/2}]
- name: damped-sine
  model: "sin(x)*exp(-x)"
  inputs: {x: [0, 10]}
  points: {p: {argmax: f}}
  proved: [{holds: p == pi/4}, {holds: f <= f(p)}, {oscillation: {of: f, min_spacing: pi}}, {holds: "d(f, x)(p) == 0"}]
- name: saddle-at-pi
  model: "sin(x) + sin(2*x)/2"
  inputs: {x: [0, 2*pi]}
  proved: [{count: {of: f, saddles: 1, maxima: 1, minima: 1, roots: 3}}, {holds: f <= 3*sqrt(3)/4}]
- name: signed-power
  model: "abs(x)^1.5*sign(x)"
  inputs: {x: [-1, 1]}
  proved: [{continuous: f}, {increasing: f, strict: true}, {count: {of: f, saddles: 1, inflections: 1}}, {holds: "d(f, x) >= 0"}]
  refuted: [{holds: "d(f, x, x) < 1e9"}]
- name: pole-at-an-irrational-point
  model: "1/((x - pi/4)^2 + (y - sqrt(2)/2)^2 + (z - 1/3)^4)"
  inputs: {x: [0, 1], y: [0, 1], z: [0, 1]}
  defined: refuted
  refuted: [{continuous: f}]
- name: pole-where-two-curves-cross
  model: "1/((x - cos(y))^2 + (y - x^2)^2)"
  inputs: {x: [0, 1], y: [0, 1]}
  defined: refuted
  refuted: [{continuous: f}]
- name: ball-given-by-its-radius
  model: "sqrt(4 - x^2 - y^2 - z^2)"
  inputs: {x: [-2, 2], y: [-2, 2], z: [-2, 2]}
  where: "sqrt(x^2 + y^2 + z^2) <= 2"
  proved: [{holds: 0 <= f <= 2}]
- name: himmelblau
  model: "(x^2 + y - 11)^2 + (x + y^2 - 7)^2"
  inputs: {x: [-5, 5], y: [-5, 5]}
  points: {p: {argmin: f}}
  proved: [{count: {of: f, minima: 4, maxima: 1, saddles: 4}}]
  refuted: [{holds: p.x > 0}, {holds: f > 0}]
- name: semidefinite-form
  model: "x^2 + y^2 + z^2 - x*y - y*z - x*z"
  inputs: {x: [-1, 2], y: [-1, 2], z: [-1, 2]}
  proved: [{holds: f >= 0}]
  refuted: [{holds: f > 0}]
- name: huber-in-two-inputs
  model: "where(x^2 + y^2 < 1, x^2 + y^2, 2*sqrt(x^2 + y^2) - 1)"
  inputs: {x: [-2, 2], y: [-2, 2]}
  proved: [{continuous: f}, {convex: f, along: x}, {holds: f >= 0}, {holds: "abs(d(f, x)) <= 2"}, {count: {of: f, minima: 1}}]
- name: relative-entropy
  model: "x*log(x/y) - x + y"
  inputs: {x: [0.1, 2], y: [0.1, 3]}
  proved: [{holds: f >= 0}]
- name: cubic-family
  model: "x^3 - a*x + b"
  inputs: {x: [-3, 3], a: [1, 2], b: [-0.3, 0.3]}
  proved: [{count: {of: f, roots: 3, extrema: 2, inflections: 1}, along: x}]
  refuted: [{count: {of: f, roots: 3}, along: x, over: {a: [1, 2], x: [-1.2, 3]}}]
- name: six-hump-camel
  model: "(4 - 2.1*x^2 + x^4/3)*x^2 + x*y + (-4 + 4*y^2)*y^2"
  inputs: {x: [-3, 3], y: [-2, 2]}
  points: {p: {argmin: f}, q: {argmin: f, over: {y: [0, 2]}}}
  proved: [{holds: f >= f(q)}, {count: {of: f, minima: 6, maxima: 2, saddles: 7}}]
  refuted: [{holds: p.x < 1}]
- name: fine-quantiser
  model: x + floor(1e6*x)/7
  inputs: {x: [0, 1]}
  proved: [{increasing: f, strict: true}]
