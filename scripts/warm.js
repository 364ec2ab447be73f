// Runs the program as `roundhouse` does, and then saves the bytecode of every function that ran.
import {compile} from '../bin/program.js';

const program = compile();
process.on('exit', program.saveBytecode);
program.run();
