package main

func Example() {
	main()
	// Output:
	// batch 0 [1 9]
	// batch 1 [25 49]
}
