# Who has diabetes? Run with: bnlearn-clr run configs/quickstart.yaml
version: 1

datasets:
  pima:
    path: ../data/pima.csv  # relative to this file
    target: class
    class_order: [neg, pos]
    # The risk must never fall as one of these rises. The signs are model-labelled, from the
    # meaning of the columns.
    monotone: {pregnant: "+", glucose: "+", pressure: "+", mass: "+", pedigree: "+", age: "+"}
    # The file writes 0 where these were not measured.
    missing_values: {glucose: [0], pressure: [0], triceps: [0], insulin: [0], mass: [0]}
    subgroups: [age, mass]

models:
  default: {}
  bnc-2p:  # the method of Grossman and Domingos
    preset: bnc-2p
    cpd: m3  # monotone logistic tables
  naive-bayes:
    preset: nb
    monotone: {}  # it cannot take the signs

evaluation:
  method: stratified
  folds: 5
  metrics: [log_loss, error, auc]

exports:
  models: [default, bnc-2p]
  formats: [bif, html]  # the network, and a calculator for a browser
  title: Risk of diabetes in Pima women aged 21 or more
  labels:
    class: Test for diabetes
    pregnant: Pregnancies
    glucose: Glucose at 2 hours (mg/dL)
    pressure: Diastolic blood pressure (mmHg)
    triceps: Triceps skin fold (mm)
    insulin: Insulin at 2 hours (µU/mL)
    mass: BMI (kg/m²)
    pedigree: Diabetes pedigree score
    age: Age (years)
