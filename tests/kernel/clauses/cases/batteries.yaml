- name: open-circuit-voltage
  model: -1.031*exp(-35*z) + 3.685 + 0.2156*z - 0.1178*z^2 + 0.3201*z^3
  inputs: {z: [0, 1]}
  proved: [{increasing: f, strict: true}, {holds: 2.654 <= f <= 4.2}, {count: {of: f, inflections: 1}}]
  refuted: [{holds: f > 2.654}]
- name: nernst-at-the-ends
  model: 3.7 + 0.0257*log(z/(1 - z)) + 0.1*(2*z - 1)
  inputs: {z: [0, 1]}
  defined: refuted
  proved: [{increasing: f, where: 0 < z < 1}, {count: {of: f, inflections: 1}, where: 0 < z < 1}]
  refuted: [{holds: f > 0, where: 0 < z < 1}]
- name: butler-volmer
  model: i0*(exp(a*38.9*n) - exp(-(1 - a)*38.9*n))
  inputs: {n: [-0.2, 0.2], a: [0.3, 0.7], i0: [0.1, 10]}
  proved:
    - {increasing: f, along: n, strict: true}
    - {holds: n*f >= 0}
    - {count: {of: f, roots: 1, inflections: 1}, along: n}
    - {increasing: f, along: a}
  refuted: [{increasing: f, along: i0}]
- name: exchange-current
  model: k*sqrt(c*(1 - c))*exp(-4000*(1/T - 1/298))
  inputs: {c: [0, 1], T: [253, 333], k: [1, 5]}
  proved:
    - {holds: f >= 0}
    - {concave: f, along: c}
    - {increasing: f, along: T}
    - {count: {of: f, maxima: 1, minima: 0}, along: c}
    - {holds: "f <= f(0.5, T, k)"}
- name: capacity-fade
  model: 1 - 30000*exp(-31500/(8.314*T))*(n*c)^0.55/100
  inputs: {n: [0, 3000], T: [273, 323], c: [0.5, 2]}
  proved:
    - {holds: f <= 1}
    - {decreasing: f, along: n, strict: true}
    - {convex: f, along: n}
    - {decreasing: f, along: T}
  refuted: [{holds: f > 0.8}]
- name: constant-power-current
  model: (U - sqrt(U^2 - 4*R*P))/(2*R)
  inputs: {U: [3, 4.2], R: [0.01, 0.1], P: [0, 60]}
  where: U^2 >= 4*R*P
  proved:
    - {holds: 0 <= f <= U/(2*R)}
    - {increasing: f, along: P, strict: true}
    - {decreasing: f, along: U}
    - {holds: U*f >= P}
    - {holds: U*f - R*f^2 == P}
    - {convex: f, along: P}
- name: graphite-potential
  model: |
    U = 1.9793*exp(-39.3631*x) + 0.2482 - 0.0909*tanh(29.8538*(x - 0.1234))
      - 0.04478*tanh(14.9159*(x - 0.2769)) - 0.0205*tanh(30.4444*(x - 0.6103))
  inputs: {x: [0, 1]}
  proved: [{decreasing: f, strict: true}, {holds: f > 0.09}]
  refuted: [{convex: f}]
- name: charge-derating
  model: min(2, max(0, 0.1*T), max(0, 0.2*(55 - T)))*min(1, 5*(1 - z))
  inputs: {T: [-20, 60], z: [0, 1]}
  proved:
    - {holds: 0 <= f <= 2}
    - {decreasing: f, along: z}
    - {holds: f == 0, where: T <= 0}
    - {holds: "abs(d(f, T)) <= 0.2"}
    - {concave: f, along: z}
  refuted: [{concave: f, along: T}]
- name: two-rc-relaxation
  model: I*(0.01*(1 - exp(-t/a)) + 0.02*(1 - exp(-t/b)))
  inputs: {t: [0, 3600], I: [0, 100], a: [1, 20], b: [50, 500]}
  proved: [{holds: 0 <= f <= 0.03*I}, {increasing: f, along: t}, {concave: f, along: t}, {decreasing: f, along: a}]
