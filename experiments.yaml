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

  # For the paper's Figure 2, run `overfitting` below. This is its control: the same βs with two
  # estimators that do not overfit, so the penalty has little to undo.
  # To draw it: `mbb plot beta results --only figure2`.
  figure2:
    methods: [mbb, cv]
    estimator: [kernel, neighbours]
    beta: [0, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3]

  # The paper's Figure 2: an estimator that overfits, which is where the penalty helps. These
  # settings were chosen on the seeds 1000 to 1007, so the experiment runs on others.
  # To draw it: `mbb plot beta results --only overfitting`.
  overfitting:
    methods: [mbb, cv]
    estimator: neighbours
    neighbours: 3
    prototypes: 10
    noise: 0
    rounds: 200
    beta: [0, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3]
    seed: 2000
    splits: 40

  # The perceptron's three trainings: backpropagation, MBB's start alone, and MBB.
  mlp:
    methods: [backprop, mlp, mlp-mbb]
