// AES-128 in counter mode, for transciphering.
//
// The client sends its data under AES, and its AES key once under whorl. With `counter` and `data`
// public and `key` encrypted, `plain` is the data as ordinary ciphertexts. Each row is one block.
module transcipher (
    input  [127:0] key,
    input  [127:0] counter,
    input  [127:0] data,
    output [127:0] plain
);
  localparam [79:0] ROUND_CONSTANTS = 80'h36_1b_80_40_20_10_08_04_02_01;

  wire [127:0] round_key[0:10];
  wire [127:0] state[0:10];
  assign round_key[0] = key;
  assign state[0] = counter ^ key;

  genvar r;
  for (r = 0; r < 10; r = r + 1) begin : rounds
    next_key schedule (round_key[r], ROUND_CONSTANTS[8*r+:8], round_key[r+1]);
    round #(.LAST(r == 9)) step (state[r], round_key[r+1], state[r+1]);
  end

  assign plain = data ^ state[10];
endmodule

module next_key (
    input  [127:0] key,
    input  [  7:0] constant,
    output [127:0] next
);
  wire [31:0] rotated = {key[23:0], key[31:24]};
  wire [31:0] substituted;
  sbox boxes[3:0] (rotated, substituted);

  assign next[127:96] = key[127:96] ^ substituted ^ {constant, 24'd0};
  assign next[95:0] = key[95:0] ^ next[127:32];
endmodule

module round #(
    parameter LAST = 0
) (
    input  [127:0] state,
    input  [127:0] key,
    output [127:0] next
);
  function [7:0] twice(input [7:0] x);
    twice = {x[6:0], 1'b0} ^ (x[7] ? 8'h1b : 8'h00);
  endfunction

  function [7:0] mix(input [7:0] a, b, c, d);
    mix = twice(a ^ b) ^ b ^ c ^ d;
  endfunction

  wire [127:0] substituted, mixed;
  sbox boxes[15:0] (state, substituted);

  // Byte 4 * column + row is counted from the top, and ShiftRows takes it from `row` columns on.
  genvar column;
  for (column = 0; column < 4; column = column + 1) begin : columns
    wire [7:0] a = substituted[127-8*(4*column)-:8];
    wire [7:0] b = substituted[127-8*(4*((column+1)%4)+1)-:8];
    wire [7:0] c = substituted[127-8*(4*((column+2)%4)+2)-:8];
    wire [7:0] d = substituted[127-8*(4*((column+3)%4)+3)-:8];
    assign mixed[127-32*column-:32] =
        LAST ? {a, b, c, d} : {mix(a, b, c, d), mix(b, c, d, a), mix(c, d, a, b), mix(d, a, b, c)};
  end

  assign next = mixed ^ key;
endmodule

// The S-box of FIPS-197, first entry first. It stays a table for the planner.
module sbox (
    input  [7:0] x,
    output [7:0] y
);
  localparam [2047:0] TABLE = {
    128'h637c777bf26b6fc53001672bfed7ab76,
    128'hca82c97dfa5947f0add4a2af9ca472c0,
    128'hb7fd9326363ff7cc34a5e5f171d83115,
    128'h04c723c31896059a071280e2eb27b275,
    128'h09832c1a1b6e5aa0523bd6b329e32f84,
    128'h53d100ed20fcb15b6acbbe394a4c58cf,
    128'hd0efaafb434d338545f9027f503c9fa8,
    128'h51a3408f929d38f5bcb6da2110fff3d2,
    128'hcd0c13ec5f974417c4a77e3d645d1973,
    128'h60814fdc222a908846eeb814de5e0bdb,
    128'he0323a0a4906245cc2d3ac629195e479,
    128'he7c8376d8dd54ea96c56f4ea657aae08,
    128'hba78252e1ca6b4c6e8dd741f4bbd8b8a,
    128'h703eb5664803f60e613557b986c11d9e,
    128'he1f8981169d98e949b1e87e9ce5528df,
    128'h8ca1890dbfe6426841992d0fb054bb16
  };
  assign y = TABLE[8*(255-x)+:8];
endmodule
