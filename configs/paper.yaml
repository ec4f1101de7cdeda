# The comparison of Grossman and Domingos, "Learning Bayesian network classifiers by maximizing
# conditional likelihood" (ICML 2004), on each data set in a folder.
#
#   bnlearn-clr run configs/paper.yaml
#   bnlearn-clr run configs/paper.yaml --data FOLDER --jobs -1   # other data sets, on every core
#   bnlearn-clr run configs/paper.yaml --set evaluation.method=kfold   # folds not stratified
#
# The tests of significance count each file once, so no two files should share rows. Four of the
# paper's 25 sets repeat another, and benchmarks/study.md leaves them out.
version: 1

datasets:
  all:
    path: ../data
    target: class

models:
  bnc-2p: {preset: bnc-2p}
  bnc-1p: {preset: bnc-1p}
  bnc-3p: {preset: bnc-3p}
  bnc-mdl: {preset: bnc-mdl}
  bnc-full: {preset: bnc-full}
  nb: {preset: nb}
  tan: {preset: tan}
  hgc: {preset: hgc}
  ml-mdl: {preset: ml-mdl}
  ml-2p: {preset: ml-2p}
  nb-elr: {preset: nb-elr}
  tan-elr: {preset: tan-elr}
  # scikit-learn's entropy tree stands in for C4.5. It is not pruned, and its leaves give
  # probabilities of 0, so its CLL is poor.
  c45-stand-in: {type: decision-tree, criterion: entropy, min_samples_leaf: 2}

evaluation:
  method: stratified
  folds: 5
  seed: 0
  metrics: [error, cll]
  reference: bnc-2p

exports:
  models: []
