module example/whorl

go 1.21
