helper: 6
imports: {mpl: matplotlib, plt: matplotlib.pyplot}
source: https://github.com/matplotlib/matplotlib
names:
  ax: "import matplotlib.pyplot as plt; ax = plt.gca()"
  fig: "import matplotlib.pyplot as plt; fig = plt.gcf()"
