experiments: {}
