source: https://github.com/matplotlib/matplotlib
names:
  ax: "import matplotlib.pyplot as plt; ax = plt.gca()"
  fig: "import matplotlib.pyplot as plt; fig = plt.gcf()"
