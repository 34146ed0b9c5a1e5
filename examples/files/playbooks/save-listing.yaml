description: Save a list of the files in a folder as a file.
inputs:
  folder: { type: string, default: ".", description: The folder to list }
  path: { type: string, description: The file to save the list in }
steps:
  list:
    call: files/list_directory
    with: { path: "${{ inputs.folder }}" }
  write:
    call: files/write_file
    with:
      path: ${{ inputs.path }}
      content: ${{ steps.list.text }}
