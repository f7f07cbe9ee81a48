format: jb-book
root: book/index
parts:
  - caption: The replication
    chapters:
      - file: book/method
      - file: book/rules
      - file: notebooks/accuracy
      - file: notebooks/size
      - file: notebooks/scores
      - file: notebooks/calibration
      - file: notebooks/replacement
      - file: notebooks/controls
      - file: book/differences
  - caption: Why not?
    chapters:
      - file: notebooks/variance
      - file: notebooks/forecast
      - file: notebooks/wins
      - file: notebooks/coverage
      - file: notebooks/uci
  - caption: Beyond the paper
    chapters:
      - file: notebooks/mechanism
      - file: notebooks/diversity
      - file: notebooks/shift
      - file: notebooks/temperature
      - file: notebooks/out_of_bag
      - file: notebooks/regimes
      - file: book/advice
  - caption: Manual
    chapters:
      - file: book/manual/running
      - file: book/manual/tables
      - file: book/manual/own_data
      - file: book/manual/scale
      - file: book/manual/measurements
      - file: book/manual/formats
      - file: book/manual/api
      - file: book/references
