# Every trained row is run once per seed. Tables give the mean, and the spread where there are several.
# For one command: snakemake small --config 'seeds=[0,1,2]'
seeds: [0]

# What a server said of a test set, under the end of the file's name that the table's cell gives:
# server_scores: {3fa9c2d41b7e.tgz: 55.1}
