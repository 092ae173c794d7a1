- name: isentropic-area-ratio
  model: (1/M) * ((2/2.4) * (1 + 0.2*M^2))^3
  inputs: {M: [0.1, 5]}
  points: {throat: {argmin: f}}
  proved: [{holds: f >= 1}, {holds: throat == 1}, {convex: f}, {count: {of: f, minima: 1, maxima: 0}}]
  refuted: [{holds: f > 1}, {increasing: f}]
- name: area-ratio-for-any-gas
  model: (1/M) * ((2/(g + 1)) * (1 + (g - 1)/2*M^2))^((g + 1)/(2*(g - 1)))
  inputs: {M: [0.2, 4], g: [1.1, 1.67]}
  proved:
    - {holds: f >= 1}
    - {increasing: f, along: M, over: {M: [1, 4]}, strict: true}
    - {count: {of: f, minima: 1, maxima: 0}, along: M}
  refuted: [{holds: f > 1}]
- name: prandtl-meyer
  model: sqrt(6)*atan(sqrt((M^2 - 1)/6)) - atan(sqrt(M^2 - 1))
  inputs: {M: [1, 10]}
  proved:
    - {holds: f >= 0}
    - {increasing: f, strict: true}
    - {holds: f < pi/2*(sqrt(6) - 1)}
    - {count: {of: f, inflections: 1, roots: 1}}
    - {holds: "d(f, M) >= 0"}
  refuted: [{concave: f}]
- name: normal-shock-entropy
  model: |
    p = 1 + 2.8/2.4*(M^2 - 1)
    r = 2.4*M^2/(2 + 0.4*M^2)
    s = log(p) - 1.4*log(r)
  inputs: {M: [1, 6]}
  proved: [{holds: f >= 0}, {increasing: f, strict: true}]
  refuted: [{holds: f > 0}]
- name: oblique-shock-deflection
  model: atan(2/tan(b) * (M^2*sin(b)^2 - 1)/(M^2*(1.4 + cos(2*b)) + 2))
  inputs: {M: [1.2, 5], b: [0.2, 1.5]}
  where: M*sin(b) >= 1
  proved: [{holds: 0 <= f < 0.8}, {increasing: f, along: M, strict: true}]
  refuted: [{holds: f > 0}, {increasing: f, along: b}]
- name: prandtl-glauert-reaches-mach-one
  model: 2*pi*a/sqrt(1 - M^2)
  inputs: {a: [-0.1, 0.25], M: [0, 1]}
  defined: refuted
  proved:
    - {increasing: abs(f), along: M, over: {M: [0, 0.9]}}
    - {increasing: f, along: a, strict: true, where: M < 1}
  refuted: [{continuous: f}]
- name: standard-atmosphere
  model: |
    T = where(h < 11, 288.15 - 6.5*h, 216.65)
    p = where(h < 11, (T/288.15)^5.25588, (216.65/288.15)^5.25588 * exp(-(h - 11)/6.3416))
  inputs: {h: [0, 20]}
  proved: [{continuous: f}, {decreasing: f, strict: true}, {holds: 0 < f <= 1}, {holds: "d(f, h) < 0"}]
  refuted: [{concave: f}]
- name: naca-thickness
  model: 5*t*(0.2969*sqrt(x) - 0.126*x - 0.3516*x^2 + 0.2843*x^3 - 0.1036*x^4)
  inputs: {x: [0, 1], t: [0.06, 0.24]}
  proved:
    - {holds: f >= 0}
    - {concave: f, along: x}
    - {increasing: f, along: t}
    - {count: {of: f, maxima: 1, minima: 0, roots: 2}, along: x}
    - {holds: f <= 0.5001*t}
  refuted: [{increasing: f, along: t, strict: true}, {holds: f <= 0.5*t}, {holds: "d(f, x) < 1000"}]
- name: naca-camber-line
  model: where(x < p, m/p^2*(2*p*x - x^2), m/(1 - p)^2*(1 - 2*p + 2*p*x - x^2))
  inputs: {x: [0, 1], p: [0.2, 0.6], m: [0.01, 0.09]}
  proved: [{continuous: f}, {holds: 0 <= f <= m}, {concave: f, along: x}, {continuous: "d(f, x)"}]
  refuted: [{holds: f < m}, {increasing: f, along: x}]
- name: wave-drag-rise
  model: 0.02 + 0.04*CL^2 + 20*max(M - (0.8 - 0.1*CL), 0)^4
  inputs: {M: [0.3, 0.9], CL: [0, 0.8]}
  proved:
    - {increasing: f, along: M}
    - {increasing: f, along: CL, strict: true}
    - {convex: f, along: M}
    - {holds: f >= 0.02}
    - {holds: "d(f, M) >= 0"}
  refuted: [{increasing: f, along: M, strict: true}]
- name: stall-blend
  model: |
    s = sigmoid(50*(a - 0.27))
    CL = (1 - s)*(0.25 + 5*a) + s*2*sin(a)^2*cos(a)
  inputs: {a: [0, 0.7]}
  points: {stall: {argmax: f}}
  proved: [{count: {of: f, maxima: 1, minima: 1}}, {holds: 0.2 < stall < 0.27}, {holds: f > 0}]
  refuted: [{concave: f}]
- name: elliptic-lift
  model: G*sqrt(1 - (2*y/b)^2)
  inputs: {y: [-10, 10], b: [12, 20], G: [1, 50]}
  where: abs(y) <= b/2
  proved: [{holds: 0 <= f <= G}, {increasing: f, along: b}, {concave: f, along: y}]
  refuted: [{holds: f > 0}]
- name: actuator-disc
  model: 4*a*(1 - a)^2
  inputs: {a: [0, 1]}
  points: {best: {argmax: f}}
  proved: [{holds: f <= 16/27}, {holds: best == 1/3}, {count: {of: f, roots: 2, inflections: 1}}]
  refuted: [{holds: f < 16/27}]
- name: rotor-inflow
  model: sqrt(sqrt(v^4/4 + w^4) - v^2/2)
  inputs: {v: [0, 60], w: [5, 15]}
  proved: [{decreasing: f, along: v, strict: true}, {holds: 0 < f <= w}, {increasing: f, along: w}]
  refuted: [{holds: f < w}]
