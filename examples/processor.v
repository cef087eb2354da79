// A small accumulator machine whose program and data are both encrypted.
//
// The server sees neither which instruction runs nor which word it touches, and every cycle costs the
// same. While `load` is set, `word` is written at `address`; after that, each cycle runs one
// instruction. An instruction is one byte: an operation in its high half, an address in its low half.
module processor (
    input            clk,
    input            load,
    input      [3:0] address,
    input      [7:0] word,
    output reg [7:0] accumulator = 0,
    output           halted
);
  localparam HALT = 0, LOAD = 1, STORE = 2, ADD = 3, SUBTRACT = 4, XOR = 5, JUMP = 6, JUMP_IF_ZERO = 7;

  reg [7:0] memory[0:15];
  reg [3:0] counter = 0;

  wire [7:0] instruction = memory[counter];
  wire [2:0] operation = instruction[6:4];
  wire [3:0] target = instruction[3:0];
  wire [7:0] operand = memory[target];

  // One adder does both sums.
  wire subtracts = operation == SUBTRACT;
  wire [7:0] sum = accumulator + (operand ^ {8{subtracts}}) + subtracts;
  wire jumps = operation == JUMP || (operation == JUMP_IF_ZERO && accumulator == 0);
  assign halted = !load && operation == HALT;

  always @(posedge clk)
    if (load) memory[address] <= word;
    else begin
      case (operation)
        LOAD: accumulator <= operand;
        STORE: memory[target] <= accumulator;
        ADD, SUBTRACT: accumulator <= sum;
        XOR: accumulator <= accumulator ^ operand;
      endcase
      counter <= jumps ? target : counter + !halted;
    end
endmodule
