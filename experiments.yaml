# `mbb run` reproduces the paper with this plan. A setting given as a list is swept.
defaults:
  datasets: [abalone01, gmm300, german, winered3c]
  splits: 20
  seed: 0
  estimator: kernel

experiments:
  # Tables 1 and 2.
  table2:
    methods: [mbb, cv]
    beta: [1e-5, 0]

  # Figure 2, error against β, with both estimators: `mbb plot beta results`.
  figure2:
    methods: [mbb, cv]
    estimator: [kernel, neighbours]
    beta: [0, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3]

  # An estimator that overfits, which is where the penalty helps.
  overfitting:
    methods: [mbb]
    estimator: neighbours
    neighbours: 3
    prototypes: 30
    noise: 0
    rounds: 60
    beta: [0, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3]

  # The perceptron's three trainings: backpropagation, MBB's start alone, and MBB.
  mlp:
    methods: [backprop, mlp, mlp-mbb]
