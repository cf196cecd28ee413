// Jest has no variable for its number of workers. It starts one fewer than the CPUs that it sees.
const os = require("os");
const cpus = os.cpus().slice(0, Number(process.env.DRADAR_WORKERS) + 1);
os.cpus = () => cpus;
os.availableParallelism = () => cpus.length || 1;
