format: jb-book
root: book/index
parts:
  - caption: Advice
    chapters:
      - file: book/advice
  - caption: Did it replicate?
    chapters:
      - file: book/scorecard
        title: The scorecard
      - file: notebooks/accuracy
        title: "Figures 1 and 2: accuracy"
      - file: notebooks/size
        title: "Figure 3: more members"
      - file: notebooks/scores
        title: "Figure 4: probabilities"
      - file: notebooks/calibration
        title: "Figure 5: calibration"
      - file: notebooks/replacement
        title: "Figure 6: no repeats"
      - file: book/explore
  - caption: Why?
    chapters:
      - file: book/why
      - file: notebooks/passes
      - file: notebooks/pretrained
  - caption: What is the bootstrap good for?
    chapters:
      - file: notebooks/coverage
        title: Error bars
  - caption: "Appendix: controls and side studies"
    chapters:
      - file: book/more_data
      - file: notebooks/controls
      - file: notebooks/mechanism
      - file: notebooks/diversity
      - file: notebooks/variance
      - file: notebooks/forecast
      - file: notebooks/wins
      - file: notebooks/tuned
      - file: notebooks/regimes
      - file: notebooks/uci
      - file: notebooks/out_of_bag
      - file: notebooks/shift
      - file: notebooks/temperature
  - caption: "Appendix: method"
    chapters:
      - file: book/glossary
      - file: book/method
      - file: book/differences
      - file: book/rules
      - file: book/clauses
      - file: book/related
      - file: book/references
  - caption: Manual
    chapters:
      - file: book/manual/paper
      - file: book/manual/table_tutorial
      - file: book/manual/image_tutorial
      - file: book/manual/running
      - file: book/manual/tables
      - file: book/manual/own_data
      - file: book/manual/learners
      - file: book/manual/report
      - file: book/manual/sklearn
      - file: book/manual/own_scheme
      - file: book/manual/scale
      - file: book/manual/measurements
      - file: book/manual/formats
      - file: book/manual/api
