name: fsdg
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.15
  - pip
  - pip:
      - --editable .[lab,site,test]  # conda-forge has no PyTorch for this Python yet
