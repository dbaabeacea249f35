package main

func Example() {
	main()
	// Output: abandoned: [[u1 [tea cup]]]
}
