- name: van-der-waals
  model: 8*T/(3*v - 1) - 3/v^2
  inputs: {v: [0.5, 5], T: [0.85, 1.5]}
  proved:
    - {decreasing: f, along: v, over: {T: [1, 1.5]}, strict: true}
    - {count: {of: f, saddles: 1, extrema: 0}, over: {T: [1, 1]}}
    - {count: {of: f, minima: 1, maxima: 1}, along: v, over: {T: [0.85, 0.99]}}
    - {increasing: f, along: T}
  refuted: [{decreasing: f, along: v, over: {T: [0.999999, 1.5]}}, {holds: "d(f, v) < 0", over: {T: [1, 1.5]}}]
- name: log-mean-temperature
  model: where(a == b, a, (a - b)/log(a/b))
  inputs: {a: [5, 80], b: [20, 20]}
  proved: [{continuous: f}, {increasing: f, strict: true}, {holds: sqrt(a*b) <= f <= (a + b)/2}, {concave: f}]
- name: log-mean-in-two-inputs
  model: (a - b)/log(a/b)
  inputs: {a: [5, 80], b: [5, 80]}
  defined: refuted
  proved: [{holds: b < f < a, where: a > b}, {increasing: f, along: a, where: a >= b + 1}]
- name: counterflow-effectiveness
  model: (1 - exp(-N*(1 - C)))/(1 - C*exp(-N*(1 - C)))
  inputs: {N: [0, 8], C: [0, 0.95]}
  proved:
    - {holds: 0 <= f < 1}
    - {increasing: f, along: N, strict: true}
    - {decreasing: f, along: C}
    - {concave: f, along: N}
    - {holds: f <= N}
- name: planck-spectrum
  model: 1/(L^5*(exp(14388/(L*T)) - 1))
  inputs: {L: [0.4, 30], T: [500, 6000]}
  proved: [{holds: f > 0}, {increasing: f, along: T, strict: true}, {count: {of: f, maxima: 1, minima: 0}, along: L}]
- name: einstein-heat-capacity
  model: (300/T)^2*exp(300/T)/(exp(300/T) - 1)^2
  inputs: {T: [1, 3000]}
  proved: [{holds: 0 < f < 1}, {increasing: f, strict: true}, {count: {of: f, inflections: 1}}]
- name: mixing-entropy
  model: where(x > 0, -x*log(x), 0) + where(x < 1, -(1 - x)*log(1 - x), 0)
  inputs: {x: [0, 1]}
  points: {top: {argmax: f}}
  proved: [{continuous: f}, {concave: f}, {holds: 0 <= f <= log(2)}, {holds: top == 0.5}, {holds: f(1 - x) == f}]
- name: regular-solution
  model: x*log(x) + (1 - x)*log(1 - x) + w*x*(1 - x)
  inputs: {x: [0.01, 0.99], w: [0, 3]}
  proved: [{convex: f, along: x, over: {w: [0, 2]}}, {count: {of: f, minima: 2, maxima: 1}, along: x, over: {w: [2.1, 3]}}]
  refuted: [{convex: f, along: x, over: {w: [0, 2.00001]}}]
- name: brayton-efficiency
  model: 1 - r^((1 - g)/g)
  inputs: {r: [1, 40], g: [1.2, 1.67]}
  proved: [{holds: 0 <= f < 1}, {increasing: f, along: r, strict: true}, {increasing: f, along: g}, {concave: f, along: r}]
  refuted: [{increasing: f, along: g, strict: true}]
- name: endoreversible-engine
  model: 1 - sqrt(Tc/Th)
  inputs: {Tc: [250, 400], Th: [300, 1500]}
  where: Tc <= Th
  proved: [{holds: 0 <= f <= 1 - Tc/Th}, {holds: f >= (1 - Tc/Th)/2}, {increasing: f, along: Th}]
  refuted: [{holds: f > 0}]
- name: pipe-friction
  model: where(Re < 2300, 64/Re, 1/(1.8*log10((k/3.7)^1.11 + 6.9/Re))^2)
  inputs: {Re: [100, 1e8], k: [0, 0.05]}
  proved:
    - {holds: 0.005 < f <= 0.64}
    - {increasing: f, along: k}
    - {decreasing: f, along: Re, over: {Re: [2300, 1e8]}}
    - {jumps: {of: f, at: [2300]}, over: {k: [0.001, 0.001]}}
  refuted: [{continuous: f}, {decreasing: f, along: Re}]
- name: fin-efficiency
  model: where(m > 0, tanh(m)/m, 1)
  inputs: {m: [0, 6]}
  proved: [{continuous: f}, {holds: 0 < f <= 1}, {decreasing: f, strict: true}, {count: {of: f, inflections: 1}}]
- name: radiative-exchange
  model: (a^4 - b^4)/(1/p + 1/q - 1)
  inputs: {a: [200, 1200], b: [200, 1200], p: [0.05, 1], q: [0.05, 1]}
  proved: [{holds: (a - b)*f >= 0}, {holds: f <= a^4 - b^4, where: a >= b}, {increasing: f, along: p, where: a >= b}]
- name: choked-orifice
  model: |
    s = max(r, (2/2.4)^3.5)
    m = sqrt(7*(s^(2/1.4) - s^(2.4/1.4)))
  inputs: {r: [0, 1]}
  proved: [{decreasing: f}, {holds: f >= 0}, {concave: f}, {continuous: "d(f, r)", over: {r: [0, 0.9]}}]
  refuted: [{decreasing: f, strict: true}]
