package main

func Example() {
	main()
	// Output:
	// counts: [[1 2] [2 1]]
	// sparkline_state_rows 2
}
