# Every trained row is run once per seed. Tables give the mean, and the spread where there are several.
# For one command: snakemake small --config 'seeds=[0,1,2]'
seeds: [0]
